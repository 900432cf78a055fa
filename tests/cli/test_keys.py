from tests.support import refusal, send


def test_a_key_from_creation_to_revoking(voiceid, open_client):
    client = open_client()
    voiceid("collections", "create", "staff")
    run = voiceid("keys", "create", "door", "--role", "identify", "--collection", "staff")
    (token,) = run.out.splitlines()
    assert token not in run.err + voiceid("keys", "list").out

    def identify(collection):
        headers = {"Authorization": f"Bearer {token}"}
        return send(client, "/identify", "linda-3", headers=headers, collection=collection)

    assert identify("staff").status_code == 200
    assert refusal(identify("default")) == (403, "forbidden")

    (key,) = voiceid("keys", "list", "--json").json()
    assert (key["name"], key["role"], key["revoked_at"]) == ("door", "identify", None)
    voiceid("keys", "revoke", key["id"])
    assert refusal(identify("staff")) == (401, "key_invalid")
    assert voiceid("keys", "list", "--json").json()[0]["revoked_at"]
    assert "Nobody is enrolled" in voiceid("identify", "linda-3.opus").err  # needs no key here
