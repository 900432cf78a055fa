import pytest


@pytest.fixture
def report(request, capsys, scale):
    """Prints what a full run measured."""

    def show(**figures):
        if scale(quick=False, full=True):
            with capsys.disabled():
                print(f"\n{request.node.name}:", *(f"{k}={v}" for k, v in figures.items()))

    return show
