import matplotlib
import pytest
import torch


@pytest.fixture
def run_cells(tmp_path, monkeypatch):
    """Run code cells in an empty directory after text replacements, and return their globals."""
    working_directory = tmp_path / "notebook"
    working_directory.mkdir()
    monkeypatch.chdir(working_directory)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)  # the slow part
    thread_count = torch.get_num_threads()

    def run_cells(cells, *replacements):
        namespace = {}
        for old, new in replacements:
            assert sum(cell.count(old) for cell in cells) == 1
            cells = [cell.replace(old, new) for cell in cells]
        for cell in cells:
            exec(cell, namespace)
        assert not any(working_directory.iterdir())
        return namespace

    with matplotlib.rc_context({"backend": "agg"}):
        yield run_cells
    torch.set_num_threads(thread_count)
