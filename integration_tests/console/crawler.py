"""Follows the links and presses the buttons that a role is offered, as a browser without a window would."""

import urllib.error
import urllib.request
from collections import deque
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urldefrag, urlencode, urljoin, urlsplit

FRESH = ("csrf_token", "once", "version", "revision", "digest", "report")
"""The arguments whose values change from one drawing of a page to the next."""
SUBJECTS = ("key", "rule", "field", "subject", "issue", "kind", "catalog")


@dataclass
class Form:
    method: str
    action: str
    values: list = field(default_factory=list)
    buttons: list = field(default_factory=list)
    """Each is [its label, the value that it adds]."""


class Page(HTMLParser):
    def __init__(self, address, status, html):
        super().__init__()
        self.address, self.status, self.links, self.forms, self.alerts = address, status, [], [], []
        self.is_running, self._form, self._select, self._texts = False, None, None, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.is_running |= given.get("id") == "running"
        if given.get("role") == "alert":
            self.alerts.append(texts := [])
            self._texts = tag, texts
        if address := given.get("href" if tag == "a" else "src" if tag == "img" else ""):
            self.links.append(urldefrag(urljoin(self.address, address)).url)
        if tag == "form":
            action = urldefrag(urljoin(self.address, given.get("action", ""))).url
            self.forms.append(form := Form(given.get("method", "get"), action))
            self._form = form
        elif self._form:
            self._read_control(tag, given)

    def _read_control(self, tag, given):
        if tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            usual = "on" if given.get("type") == "checkbox" else "crawled" if "required" in given else ""
            self._form.values.append([given["name"], given.get("value") or usual])
        elif tag == "select":
            self._form.values.append(chosen := [given["name"], None])
            self._select = chosen
        elif tag == "option" and self._select and (self._select[1] is None or "selected" in given):
            self._select[1] = given["value"]
        elif tag == "button":
            self._form.buttons.append([label := [], [[given["name"], given["value"]]] if "name" in given else []])
            self._texts = tag, label

    def handle_data(self, data):
        if self._texts:
            self._texts[1].append(data.strip())

    def handle_endtag(self, tag):
        self._texts = None if self._texts and self._texts[0] == tag else self._texts
        self._form = None if tag == "form" else self._form
        self._select = None if tag == "select" else self._select


def _arguments(address):
    return [(name, "" if name in FRESH else value) for name, value in parse_qsl(urlsplit(address).query)]


def _path(address):
    """Charts and jobs have a new name each time."""
    path = urlsplit(address).path
    return "/".join("*" if len(part) >= 16 else part for part in path.split("/"))


def _presses(page):
    """By what tells it from other buttons, each button of the page with its form."""
    for form in page.forms:
        about = tuple(
            (name, value) for name, value in (*_arguments(form.action), *form.values) if name in SUBJECTS and value
        )
        for label, added in form.buttons:
            yield (" ".join(label), _path(form.action), about), (form, added)


class Crawler:
    """Filters and sorts combine without end. So a link is followed if it has a value that no link to its page has had,
    or arguments that its table or rule has not had together."""

    def __init__(self, console, role):
        self.faults, self.pressed, self.pages = [], [], []
        self._seen, self._links, self._buttons = set(), deque(), deque()
        self._browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        self._home = console.address
        self._links.append((f"{console.address}/?token={console.tokens[role]}", "the start"))

    def crawl(self):
        """What ends a table's findings or the sign-in is pressed last."""
        last = ("Yes, retire it", "Sign out")
        while self._links or self._buttons:
            if self._links:
                address, origin = self._links.popleft()
                self._note(self._open(address), f"a link on {origin}")
                continue
            button = min(self._buttons, key=lambda one: last.index(one[0][0]) + 1 if one[0][0] in last else 0)
            self._buttons.remove(button)
            self._press(*button)
        return self

    def measure_all(self):
        home = self._open(self._links[0][0])
        self._press(next(name for name, _ in _presses(home) if name[0] == "Measure all now"), home.address)

    def _open(self, address, values=None):
        assert address.startswith(self._home)
        try:
            answer = self._browser.open(address, None if values is None else urlencode(values).encode())
        except urllib.error.HTTPError as error:
            answer = error
        with answer:
            html = answer.read().decode() if "text/html" in answer.headers["Content-Type"] else ""
        page = Page(answer.url, answer.status, html)
        return self._open(page.address) if page.is_running else page

    def _press(self, name, address):
        """The page is drawn again first, since earlier presses may have changed it or taken the button away."""
        if not (found := dict(_presses(self._open(address))).get(name)):
            return
        form, added = found
        values = [(key, value or "") for key, value in (*form.values, *added)]
        self.pressed.append(name[0])
        if form.method == "get":
            page = self._open(f"{form.action.partition('?')[0]}?{urlencode(values)}")
        else:
            page = self._open(form.action, values)
        if name[0] == "Sign out":
            self._buttons.clear()
            page.links, page.forms = [], []
        self._note(page, f"{name[0]} on {address}")

    def _note(self, page, origin):
        self.pages.append(page.address)
        if page.status >= 400 or page.alerts:
            said = " ".join(text for alert in page.alerts for text in alert if text)
            self.faults.append(f"{page.status} {page.address}, from {origin}: {said}".replace(self._home, ""))
            return
        for link in page.links:
            path, arguments = _path(link), _arguments(link)
            together = (path, *sorted(one if one[0] in SUBJECTS else (one[0], "") for one in arguments))
            marks = {together, *((path, one) for one in arguments)} | ({(path, page.address)} if "*" in path else set())
            if marks - self._seen:
                self._seen |= marks
                self._links.append((link, page.address))
        for name, _ in _presses(page):
            if name not in self._seen:
                self._seen.add(name)
                self._buttons.append((name, page.address))
