import pytest
from hypothesis import settings

from tests.support import ROOT

pytest_plugins = [
    "tests.fixtures.command",
    "tests.fixtures.databases",
    "tests.fixtures.models",
    "tests.fixtures.scale",
    "tests.fixtures.service",
]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail whatever would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)


def _fail_if_skipped(report, config):
    if report.skipped and config.getoption("--no-skips") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[2]} (--no-skips)"
    return report


@pytest.fixture(scope="session")
def shared():
    """The folder of public speech, format samples and checkpoints beside the checkout."""
    folder = ROOT.parent / "shared"
    if not (folder / "speech").is_dir():
        pytest.skip("needs the public test data in ../shared")
    return folder
