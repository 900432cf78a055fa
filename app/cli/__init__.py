"""The `voiceid` command."""

import sys


def main() -> None:
    import uvicorn

    from app.api.logs import configure_logging
    from app.main import create_app
    from app.settings import Settings

    settings = Settings()
    configure_logging(settings.log_level)
    port = int(sys.argv[sys.argv.index("--port") + 1]) if "--port" in sys.argv else 8000
    uvicorn.run(
        create_app(settings), port=port, log_config=None, access_log=False, proxy_headers=False
    )
