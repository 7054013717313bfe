import ssl

import pytest

from intently.core.errors import UserError
from intently.storage.live.protocol import StoreUnavailable
from intently.storage.live.redis import RedisStore
from intently.storage.live.redis_url import parse_url
from tests.support import redis_setups
from tests.support.redis_setups import LOGIN, PASSWORD, Server, Tls
from tests.support.writes import MARK, closing_store, view


@pytest.mark.parametrize(
    "url",
    [
        "127.0.0.1:6379",
        "http://:hunter2@127.0.0.1",
        "redis://:hunter2@",
        "redis://:hunter2/x@127.0.0.1",
        "redis://:12/hunter2@127.0.0.1",
        "redis://:12?hunter2@127.0.0.1",
        "redis://127.0.0.1:hunter2",
        "redis://127.0.0.1/hunter2",
        "redis://127.0.0.1:1,127.0.0.1:2",
        "redis://127.0.0.1?ssl_ca_certs=hunter2",
        "rediss://127.0.0.1?ssl_ca_certs=/missing/hunter2",
        "redis+sentinel://:hunter2@127.0.0.1",
        "redis+cluster://:hunter2@127.0.0.1/1",
    ],
)
def test_a_wrong_url_is_refused_and_not_quoted(url):
    with pytest.raises(UserError, match="redis_url") as refused:
        parse_url(url)
    assert "hunter2" not in str(refused.value)


def test_hosts_take_their_default_ports():
    assert parse_url("redis+cluster://[::1],localhost:7").addresses == [
        ("::1", 6379),
        ("localhost", 7),
    ]
    assert parse_url("redis+sentinel://localhost/shop").addresses == [("localhost", 26379)]


@pytest.mark.anyio
async def test_each_way_of_failing_to_log_in_has_its_own_message(tmp_path):
    async def outcome(url):
        async with closing_store(RedisStore(url, MARK)) as store:
            try:
                return (await store.exchange([view("visitor-1", "x")]))[0]
            except StoreUnavailable as error:
                assert not any(word in str(error) for word in ("hunter2", "visitor-1", "127.0"))
                return str(error)

    tls = Tls.make(tmp_path)
    with Server(tmp_path, password=PASSWORD, tls=tls) as server:
        host, trust = f"127.0.0.1:{server.port}", f"?ssl_ca_certs={tls.certificate}"
        assert "needs a password" in await outcome(f"rediss://{host}{trust}")
        assert "refuses the user or password" in await outcome(f"rediss://:hunter2@{host}{trust}")
        assert "certificate is not trusted" in await outcome(f"rediss://{LOGIN}{host}")
        assert "Does it need TLS" in await outcome(f"redis://{LOGIN}{host}")
        assert "no database" in await outcome(f"rediss://{LOGIN}{host}/99{trust}")
        server.client.execute_command("ACL SETUSER narrow on >hunter2 ~other:* +@all")
        assert "may not run" in await outcome(f"rediss://narrow:hunter2@{host}{trust}")
        assert await outcome(f"rediss://{LOGIN}{host}?ssl_cert_reqs=none") == 1

        other_name = f"rediss://{LOGIN}localhost:{server.port}{trust}"
        assert "another host" in await outcome(other_name)
        assert await outcome(f"{other_name}&ssl_check_hostname=false") == 1

        server.client.config_set("tls-auth-clients", "yes")
        assert "certificate" in await outcome(f"rediss://{LOGIN}{host}{trust}")
        own = f"&ssl_certfile={tls.certificate}&ssl_keyfile={tls.key}"
        assert await outcome(f"rediss://{LOGIN}{host}{trust}{own}") == 1


@pytest.mark.anyio
async def test_a_unix_socket_works(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unix")  # a socket's path has to be short
    with Server(folder, "--unixsocket", folder / "s") as server:
        async with closing_store(RedisStore(f"unix://{folder / 's'}?db=2", MARK)) as store:
            await store.exchange([view("a", "x")])
        assert list(server.client.info("keyspace")) == ["db2"]


@pytest.mark.anyio
async def test_an_ordinary_private_authority_is_trusted(tmp_path, monkeypatch):
    def strict(*arguments, **options):
        context = usual(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT  # the default from Python 3.13
        return context

    authority, tls = Tls.signed(tmp_path)
    server = Server(tmp_path, tls=tls)
    server.client.connection_pool.connection_kwargs["ssl_cert_reqs"] = "none"
    with server:
        usual = ssl.create_default_context
        monkeypatch.setattr(ssl, "create_default_context", strict)
        url = f"rediss://127.0.0.1:{server.port}?ssl_ca_certs={authority.certificate}"
        async with closing_store(RedisStore(url, MARK)) as store:
            assert await store.exchange([view("a", "x")]) == (1, [])


@pytest.mark.anyio
@pytest.mark.parametrize("kind", ["password_and_tls", "sentinel", "cluster"])
async def test_a_named_authority_replaces_the_systems(tmp_path, monkeypatch, kind):
    (tmp_path / "other").mkdir()
    other, own = Tls.make(tmp_path / "other").certificate, tmp_path / "certificate.pem"
    with getattr(redis_setups, kind)(tmp_path) as setup:
        monkeypatch.setenv("SSL_CERT_FILE", str(own))
        async with closing_store(
            RedisStore(setup.url.replace(str(own), str(other)), MARK)
        ) as store:
            with pytest.raises(StoreUnavailable):
                await store.check()
        unnamed = setup.url.replace(f"ssl_ca_certs={own}", "")
        async with closing_store(RedisStore(unnamed, MARK)) as store:
            assert await store.exchange([view("a", "x")]) == (1, [])
