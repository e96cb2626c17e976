import json
import sys
from contextlib import ExitStack

import fsspec
import httpx
import pytest

from app.db.reads.monitoring import read_gauges
from app.errors import Invalid, Unavailable
from app.jobs.maintenance import Maintenance
from app.service import Service
from app.versions.store import VersionUnreadable, open_store
from tests.support.servers import free_port, running, serve, wait_for
from tests.support.training import configure, plant, retrain, situation, train


@pytest.fixture
def folder_url(tmp_path):
    return str(tmp_path / "shared")


@pytest.fixture
def s3_url(sqlite_settings, monkeypatch):
    """A bucket on a stand-in for S3 that listens on loopback."""
    s3fs = pytest.importorskip("s3fs")
    pytest.importorskip("moto.server")
    port = free_port()
    variables = {
        "ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "ACCESS_KEY_ID": "test",
        "SECRET_ACCESS_KEY": "test",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": "/dev/null",
        "SHARED_CREDENTIALS_FILE": "/dev/null",
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    s3fs.S3FileSystem.clear_instance_cache()
    moto = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with running(sqlite_settings, command=moto) as server:
        wait_for(lambda: "Running on" in server.log())
        httpx.put(f"{variables['ENDPOINT_URL']}/bucket", trust_env=False).raise_for_status()
        yield "s3://bucket/medley"


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.slow)])
def url(request):
    return request.getfixturevalue(f"{request.param}_url")


def on_host(settings, folder, url):
    return settings.model_copy(update={"data_dir": folder, "versions_url": url})


def test_versions_are_shared_cached_limited_and_repaired(sqlite_settings, tmp_path, url):
    files, base = fsspec.url_to_fs(url, use_listings_cache=False)
    with Service.open(on_host(sqlite_settings, sqlite_settings.data_dir, url)) as service:
        plant(service)
        configure(service, retrain={"versions_kept": 1})
        database_id = situation(service).state.database_id
        other = open_store(on_host(sqlite_settings, tmp_path / "other", url), database_id)
        old = other.load(train(service).result["version"]).name
        new = other.load(train(service).result["version"]).name
        assert other.names() == [new]
        other.trim_cache(new)
        assert [folder.name for folder in other.root.glob("*/")] == [new]
        with pytest.raises(VersionUnreadable, match="not in the shared storage"):
            other.load(old)

        (other.root / new / "0.npy").write_bytes(b"a damaged copy")
        assert other.load(new).name == new

        maintenance = Maintenance(service)
        maintenance.step()
        files.pipe(f"{base}/{database_id}/{new}/0.npy", b"a damaged original")
        maintenance.step()
        assert other.load(retrain(service).result["version"]).name != new


@pytest.mark.slow
def test_a_delete_that_the_bucket_refuses_is_noticed_and_tried_again(sqlite_settings, s3_url):
    files, base = fsspec.url_to_fs(s3_url, use_listings_cache=False)

    def undeleted():
        with service.database.snapshot() as connection:
            return read_gauges(connection).undeleted

    with Service.open(on_host(sqlite_settings, sqlite_settings.data_dir, s3_url)) as service:
        plant(service)
        configure(service, retrain={"versions_kept": 1})
        old = train(service).result["version"]
        folder = f"{base}/{situation(service).state.database_id}/{old}"
        rule = {"Effect": "Deny", "Principal": "*", "Action": "s3:DeleteObject"}
        policy = {"Version": "2012-10-17", "Statement": [rule | {"Resource": f"arn:aws:s3:::{folder}/0.npy"}]}
        files.call_s3("put_bucket_policy", Bucket="bucket", Policy=json.dumps(policy))
        train(service)
        with pytest.raises(Unavailable, match="refused to delete"):
            Maintenance(service).step()
        assert (undeleted(), files.exists(f"{folder}/0.npy")) == (1, True)
        files.call_s3("delete_bucket_policy", Bucket="bucket")
        Maintenance(service).step()
        assert (undeleted(), files.exists(f"{folder}/0.npy")) == (0, False)


def test_storage_out_of_reach_fails_the_run_for_now(sqlite_settings, tmp_path):
    (tmp_path / "mount").write_text("a file where the folder should be")
    with Service.open(on_host(sqlite_settings, sqlite_settings.data_dir, str(tmp_path / "mount"))) as service:
        plant(service)
        assert "shared storage" in retrain(service).error
        with pytest.raises(Unavailable):
            Maintenance(service).step()
        (tmp_path / "mount").unlink()
        assert retrain(service, after=600).result["active"]


def test_an_unknown_kind_of_url_is_refused(sqlite_settings, tmp_path):
    with pytest.raises(Invalid, match="MEDLEY_VERSIONS_URL"):
        open_store(on_host(sqlite_settings, tmp_path, "nonsense://somewhere"), "id")


@pytest.mark.slow
def test_two_servers_with_folders_of_their_own_answer_alike(postgresql_settings, tmp_path, folder_url):
    hosts = [on_host(postgresql_settings, tmp_path / name, folder_url) for name in "ab"]
    with Service.open(hosts[0]) as service:
        plant(service)
    with ExitStack() as stack:
        first, second = (stack.enter_context(serve(host, trainer=host is hosts[0])).client for host in hosts)

        def agreed(other_than):
            one, two = (client.get("/recommend/1").json() for client in (first, second))
            return one == two and one["source"] == "personal" and one["model_version"] != other_than and one

        old = wait_for(lambda: agreed(None))
        second.post("/ratings", json={"ratings": [{"user": 1, "item": old["items"][0]["item"], "rating": 1}]})
        assert first.get("/recommend/1").json()["items"][0] != old["items"][0]
        second.post("/train")
        new = wait_for(lambda: agreed(old["model_version"]))
        cache = hosts[1].data_dir / "version-cache"
        wait_for(lambda: [folder.name for folder in cache.glob("*/")] == [new["model_version"]])
        first.post(f"/models/{old['model_version']}/activate").raise_for_status()
        assert wait_for(lambda: agreed(new["model_version"]))["model_version"] == old["model_version"]
