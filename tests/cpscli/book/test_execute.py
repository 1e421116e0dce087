import io
import json
import os
import sys

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from cpscli.book.execute import run_notebook

PLOTTING_CODE = """\
import os, sys
import joblib, matplotlib.pyplot as plt, helper
os.write(1, b"past Python's own stream")
assert joblib.Parallel(2)([joblib.delayed(abs)(-1)]) == [1]
plt.plot([1, 2]);
"""


def test_run_notebook_ignores_user_jupyter_settings(tmp_path, monkeypatch, capfd):
    directory = tmp_path / "mon étude {prefix}"
    crashing_code = "import os; os._exit(3)"
    broken_kernelspec = json.dumps(
        {"argv": ["no-such-python"], "display_name": "", "language": "python"}
    )
    for file, text in {
        tmp_path / "jupyter/kernels/python3/kernel.json": broken_kernelspec,
        tmp_path / "ipython/profile_default/startup/00.py": crashing_code,
        tmp_path / "ipython/profile_default/ipython_config.py": crashing_code,
        directory / "helper.py": "",
        **{
            directory / f"{name}.py": crashing_code
            for name in ("joblib", "random", "ipykernel_launcher")
        },
    }.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("PYTHONSTARTUP", str(directory / "random.py"))
    monkeypatch.setenv("MPLBACKEND", "pdf")
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # under which ipykernel leaves descriptors alone

    cells = [new_code_cell(PLOTTING_CODE), new_code_cell("f'{sys.executable} {os.getcwd()}'")]
    figure_cell, path_cell = run_notebook(new_notebook(cells=cells), {}, directory).cells
    assert any("image/png" in output.get("data", {}) for output in figure_cell.outputs)
    (value,) = (output for output in path_cell.outputs if output.output_type == "execute_result")
    assert value.data["text/plain"] == repr(f"{sys.executable} {directory}")
    assert capfd.readouterr().out == ""


def test_progress_bar_is_ascii_on_non_unicode_terminal(tmp_path, monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), "latin-1", "backslashreplace")
    monkeypatch.setattr(sys, "stderr", terminal)
    run_notebook(
        new_notebook(cells=[new_code_cell("import tqdm; list(tqdm.trange(3));")]), {}, tmp_path
    )
    assert b"100%|####" in terminal.buffer.getvalue()


def test_failed_kernel_start_is_retried_once(tmp_path, monkeypatch):
    crash_once_code = (
        "import os\nif not os.path.exists('tried'):\n    os.mkdir('tried')\n    os._exit(1)"
    )
    (tmp_path / "sitecustomize.py").write_text(crash_once_code)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    (cell,) = run_notebook(new_notebook(cells=[new_code_cell("6 * 7")]), {}, tmp_path).cells
    assert (tmp_path / "tried").exists()
    assert cell.outputs[0].data["text/plain"] == "42"


def test_kernel_start_error_names_cause(tmp_path, monkeypatch, capfd):
    (tmp_path / "ipykernel_launcher.py").write_text("raise ImportError('zmq is broken')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(ChildProcessError, match=r"did not start: ImportError: zmq is broken$"):
        run_notebook(new_notebook(cells=[new_code_cell("6 * 7")]), {}, tmp_path)
    assert "Traceback" not in capfd.readouterr().err


def test_stderr_has_cell_output_once_and_no_kernel_output(tmp_path, monkeypatch, capfd):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    code = """
import atexit, os, sys
print("from a cell", file=sys.stderr)
terminal = os.dup(sys.stderr.fileno())  # as it was before ipykernel took it over
atexit.register(os.write, terminal, b"Traceback at shutdown");
"""
    run_notebook(new_notebook(cells=[new_code_cell(code)]), {}, tmp_path)
    assert capfd.readouterr().err == "from a cell\n"
