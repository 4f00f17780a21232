"""Reading from and writing to a real S3-compatible server, which runs on loopback for as long as these tests do."""

import shutil
import socket
import subprocess
import time
from contextlib import suppress

import deltalake
import port_for
import pytest
import s3fs

from dq_runner.errors import DqError
from integration_tests.data.support import FOUND, ROWS, contract, measure, options, read, save, split
from integration_tests.formats.support import Says, odcs, outcomes, write
from tests.support import ROOT, absent, write_json

KEY, SECRET = "dummy-key", "dummy-secret"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    weed = shutil.which("weed", path=ROOT / ".tools/seaweedfs/bin") or shutil.which("weed")
    weed or absent("no S3 server is installed; .ci/ensure-s3 installs one")
    folder = tmp_path_factory.mktemp("s3")
    user = {"name": "dq", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    flags = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(flags, random_ports(len(flags)), strict=True))
    command = [weed, "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}", "-s3", "-s3.port.iceberg=0"]
    command += [
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=16",
        "-volume.max=50",
        "-volume.minFreeSpace=10MiB",
    ]
    command += [f"-s3.config={write_json(folder / 's3.json', {'identities': [user]})}"]
    command += [f"-{part}.localSocket={folder}/{part}.sock" for part in ("filer", "s3")]
    command += [f"-{flag}={port}" for flag, port in ports.items()]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    variables = {
        "ENDPOINT_URL": endpoint,
        "ENDPOINT_URL_S3": endpoint,
        "ACCESS_KEY_ID": KEY,
        "SECRET_ACCESS_KEY": SECRET,
    }
    variables |= {"EC2_METADATA_DISABLED": "true", "REGION": "us-east-1"}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            for name, value in variables.items():
                patch.setenv(f"AWS_{name}", value)
            for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN"):
                patch.delenv(name, raising=False)
            for _ in range(600):
                assert server.poll() is None, (folder / "log").read_text()
                with suppress(OSError), socket.create_connection(("127.0.0.1", ports["s3.port"])):
                    break
                time.sleep(0.1)
            system = s3fs.S3FileSystem(endpoint_url=endpoint, key=KEY, secret=SECRET, use_listings_cache=False)
            system.mkdir("lake")
            yield system
        finally:
            server.kill()


def random_ports(count):
    ports = set()
    while len(ports) < count:
        ports.add(port_for.select_random(exclude_ports=ports))
    return ports


def test_reading(store, tmp_path):
    for name in ("o.csv", "o.parquet", "o.xlsx"):
        store.put_file(str(save(tmp_path / name)), f"lake/in/{name}")
    for address in ("in/*.csv", "in/o.parquet", "in/o.xlsx"):
        assert outcomes(measure(contract(tmp_path), f"s3://lake/{address}")) == FOUND
    server = {"server": "s", "type": "s3", "location": "s3://lake/in/{model}.csv", "endpointUrl": store.endpoint_url}
    table = {"name": "o", "quality": [{"id": "rows", "metric": "rowCount", "mustBe": 4}]}
    rules = write(tmp_path, "c.yaml", odcs(table, servers=[server]))
    assert outcomes(measure(rules)) == {"rows": ("pass", 4)}
    refused = measure(rules, data_options={"access_key": KEY, "secret_key": "not-the-secret"})
    assert outcomes(refused) == {"rows": Says("s3://lake/in/o.csv")}
    assert "not-the-secret" not in str(refused.document())


def test_splitting(store, tmp_path):
    rules, data = contract(tmp_path, quarantine={"target": "s3://lake/bad"}), save(tmp_path / "in.csv")
    for load in ("a", "a", "b"):
        split(rules, options(data, load_id=load), good="s3://lake/good.csv", on_resent="load")
        split(rules, options(data, load_id=load), good="s3://lake/delta", good_format="delta", on_resent="load")
    store.get_file("lake/good.csv", str(tmp_path / "good.csv"))
    assert read(tmp_path / "good.csv") == [ROWS[0], ROWS[0], ROWS[2], ROWS[2]]
    table = deltalake.DeltaTable("s3://lake/delta", storage_options={"AWS_ALLOW_HTTP": "true"})
    assert sorted(table.to_pyarrow_table()["id"].to_pylist()) == [1, 1, 3, 3]
    assert [measure(rules, f"s3://lake/{name}").subjects[0].row_count for name in ("delta", "bad")] == [4, 4]
    split(rules, options(data), good="s3://lake/good.csv", write_mode="overwrite", quarantine_mode="overwrite")
    assert len(store.glob("lake/bad/part-*")) == 1
    with pytest.raises(DqError, match="cannot be written"):
        split(rules, options(data, data_options={"access_key": KEY, "secret_key": "wrong"}), good="s3://lake/x.csv")
    assert not [name for name in store.find("lake") if name.endswith((".tmp", "x.csv"))]
