"""Sends a message through apprise. An address holds secrets, so only its scheme is ever shown."""

import logging
import re
import time
from typing import Any

from dq_runner.alerts.messages import Message
from dq_runner.alerts.routes import Route
from dq_runner.errors import DqError

PAUSES = (1.0, 2.0)
"""Seconds before each further try."""


def services(route: Route) -> list[tuple[str, Any]]:
    """Each of the route's addresses as an apprise object, with words for it."""
    import apprise

    logging.getLogger("apprise").disabled = True
    found = []
    for number, url in enumerate(route.to, 1):
        service = apprise.Apprise(
            asset=apprise.AppriseAsset(app_id="dq", app_desc="dq", image_url_mask="", image_url_logo="")
        )
        scheme = match[1] if (match := re.match(r"(\w+)://", url)) else "no scheme"
        label = f"address {number} ({scheme}) of {route.name}"
        if not service.add(url):
            raise DqError(
                f"The {label} is not one that apprise knows. Use a form such as mailto://, slack:// or json://."
            )
        found.append((label, service))
    return found


def deliver(route: Route, message: Message) -> list[str]:
    """Gives a sentence for each address that did not take the message."""
    pending = services(route)
    for pause in (0, *PAUSES):
        time.sleep(pause)
        pending = [
            (label, service)
            for label, service in pending
            if not service.notify(title=message.title, body=message.body, notify_type=message.level, body_format="text")
        ]
        if not pending:
            break
    return [
        f"The alert to {label} was not delivered in {len(PAUSES) + 1} tries. Check the address and its server."
        for label, _ in pending
    ]
