from tests.support import ROOT


def test_the_service_and_its_database_keep_their_data_in_named_volumes(compose):
    project = compose()
    services = project["services"]
    assert set(services) == {"voiceid", "worker", "database", "campplus"}
    for service in services.values():
        (volume,) = service["volumes"]
        assert volume["source"] in project["volumes"]
    assert services["campplus"]["volumes"] == services["voiceid"]["volumes"]
    published = [port for service in services.values() for port in service.get("ports", [])]
    assert [(port["host_ip"], port["published"]) for port in published] == [("127.0.0.1", "8000")]


def test_settings_reach_the_containers(compose, tmp_path):
    (tmp_path / ".env").write_text("VOICEID_MAX_FILES=7\nPOSTGRES_PASSWORD=a@b/c\n")
    services = compose(VOICEID_API_KEY="secret")["services"]
    settings = services["voiceid"]["environment"]
    assert (settings["VOICEID_MAX_FILES"], settings["VOICEID_API_KEY"]) == ("7", "secret")
    assert settings["PGPASSWORD"] == services["database"]["environment"]["POSTGRES_PASSWORD"]
    assert settings["PGPASSWORD"] == "a@b/c"


def test_behind_the_proxy_only_the_proxy_is_published(compose, tmp_path):
    services = compose("docker-compose.proxy.yml", VOICEID_REPLICAS="3")["services"]
    assert [name for name, service in services.items() if service.get("ports")] == ["proxy"]
    assert services["voiceid"]["deploy"]["replicas"] == 3
    caddyfile = services["proxy"]["volumes"][0]["source"]
    assert (ROOT / caddyfile.removeprefix(f"{tmp_path}/")).is_file()


def test_the_assistants_proxy_is_published_only_on_this_machine(compose):
    services = compose("docker-compose.assistant.yml", VOICEID_API_KEY="secret")["services"]
    assert [port["host_ip"] for port in services["wyoming"]["ports"]] == ["127.0.0.1"]
    assert "ports" not in services["whisper"]
    assert services["wyoming"]["command"] == ["--template={name}: {text}"]
