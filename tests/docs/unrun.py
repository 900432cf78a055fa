"""The examples that no test runs, by page and first line, each with the reason."""

CONTAINERS = "needs a container engine; tests/deployment runs the commands inside the image"
COMPOSE = "docker compose -f docker-compose.yml"
ENDLESS = "runs until it is stopped; tests/adapters speaks to it"
DOWNLOADS = "downloads from the internet"
MEASURES = "needs speech that is not in the repository, and minutes"

UNRUN = {
    "README.md": {
        "make test": "is what runs this test",
        "docker compose up --detach": CONTAINERS,
    },
    "docs/compact.md": {"pip install -e . -r training/requirements.txt": MEASURES},
    "docs/deployment.md": {
        "docker compose up --detach": CONTAINERS,
        "docker compose -f docker-compose.yml -f docker-compose.proxy.yml \\": CONTAINERS,
        "docker compose exec voiceid voiceid export /tmp/voiceid.zip": CONTAINERS,
    },
    "docs/engines.md": {"voiceid models pull campplus": DOWNLOADS},
    "docs/export.md": {"voiceid export move.zip": "names the reader's own PostgreSQL server"},
    "docs/home-assistant.md": {
        f"{COMPOSE} -f docker-compose.assistant.yml up --detach": CONTAINERS,
        "voiceid wyoming --upstream tcp://127.0.0.1:10300 --template '{name}: {text}'": ENDLESS,
        "alias: Remember who spoke": "is for Home Assistant",
    },
    "docs/calls.md": {"<Response>": "is for Twilio"},
    "docs/papers.md": {"python -m benchmarks.papers SPEECH": MEASURES},
    "docs/security.md": {"VACUUM FULL;": "is for PostgreSQL's shell"},
    "examples/README.md": {"pip install piper-tts huggingface-hub av": DOWNLOADS},
}
