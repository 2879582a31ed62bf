"""The rules of docs/architecture.md hold, and its examples work in a copy of the package."""

import ast
import json
import pkgutil
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import import_module, metadata

import pytest

import peerscope as package
from helpers import REPOSITORY, peerscope, python, write
from peerscope.core.names import STUDY_NAMES
from peerscope.models.predictor import Predictor
from peerscope.models.specs import MODELS
from peerscope.reports.sections import Section
from peerscope.simulator.config import DemoConfig
from peerscope.simulator.load import load_demo
from peerscope.studies.study import get_study

SOURCE = REPOSITORY / "src" / "peerscope"


def test_studies_read_the_record_only_through_views():
    files = list(SOURCE.glob("studies/**/*.py"))
    assert len(files) > 20
    bypass = re.compile(r"\.(table|visible)\(|\.record\b")
    assert [file.name for file in files if bypass.search(file.read_text())] == []


def test_every_imported_library_is_declared():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    extras = [lines for name, lines in project["optional-dependencies"].items() if name != "dev"]
    declared = {
        re.match(r"[\w-]+", line)[0].lower()
        for lines in (project["dependencies"], *extras)
        for line in lines
    }
    imported = set()
    for node in (n for file in SOURCE.rglob("*.py") for n in ast.walk(ast.parse(file.read_text()))):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add(node.module.partition(".")[0])
    providers = metadata.packages_distributions()
    for module in imported - {"peerscope", *sys.stdlib_module_names}:
        names = {name.lower().replace("_", "-") for name in providers.get(module, [module])}
        assert names & declared, module


def test_the_benchmarks_import_only_names_that_exist():
    """No test runs the benchmarks, which take hours, so a moved name would break them unseen."""
    names = {
        f"{node.module}.{alias.name}"
        for file in (REPOSITORY / "benchmarks").glob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("peerscope")
        for alias in node.names
    }
    assert len(names) > 50
    for name in names:
        pkgutil.resolve_name(name)


@pytest.mark.parametrize("name", STUDY_NAMES)
def test_each_study_has_a_section_and_help_for_every_flag(name):
    config = get_study(name).config
    assert config.study == name
    assert all(field.description for field in config.model_fields.values())
    assert issubclass(import_module(f"peerscope.reports.sections.{name}").SECTION, Section)


def test_each_model_spec_names_a_predictor_and_is_listed_once():
    assert all(issubclass(spec.predictor, Predictor) for spec in MODELS)
    assert len({(spec.study, spec.name) for spec in MODELS}) == len(MODELS)


def test_importing_the_package_imports_none_of_it():
    script = "import sys, peerscope; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert [name for name in modules if name.startswith(("peerscope.", "pandas"))] == []


@pytest.mark.long
def test_mypy_sees_the_real_types_of_the_public_api(tmp_path):
    lines = ["import peerscope", *(f"reveal_type(peerscope.{name})" for name in package.__all__)]
    script = write(tmp_path / "user.py", "\n".join([*lines, "peerscope.Corpus(3)"]))
    options = ["--follow-imports=silent", f"--cache-dir={REPOSITORY / '.mypy_cache'}"]
    output = subprocess.run(
        [sys.executable, "-m", "mypy", *options, script],
        capture_output=True,
        text=True,
        cwd=REPOSITORY,
    ).stdout
    assert output.count('Revealed type is "def (') == len(package.__all__) == 31
    assert 'Argument 1 to "Corpus" has incompatible type "int"' in output


@pytest.mark.flow
def test_the_documented_study_model_and_feature_work(corpus, tmp_path):
    shutil.copytree(SOURCE, copy := tmp_path / "src" / "peerscope")
    page = (REPOSITORY / "docs/architecture.md").read_text()
    for path, code in re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL):
        write(copy / path, code)
        (copy / path).with_name("__init__.py").touch()
    for path, diff in re.findall(r"```diff\n# (\S+)\n(.*?)```", page, re.DOTALL):
        lines = diff.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        text = (copy / path).read_text()
        assert text.count(old) == 1, path
        write(copy / path, text.replace(old, new))
    load_demo(corpus, DemoConfig(years=(2022, 2023), papers_per_year=30))

    def run(*words, **options):
        root = corpus.workspace.root
        return peerscope(*words, "-w", root, PYTHONPATH=str(copy.parent), **options)

    result = json.loads(run("study", "length", "--phase", "review", "--json").stdout)
    lengths = corpus.view("review").reviews["text"].str.split().str.len()
    assert result["metrics"]["words"] == pytest.approx(lengths.mean())
    assert result["config"]["phase"] == "review" and result["data"]["synthetic"]
    assert "nothing has changed" in run("study", "length", "--phase", "review").stdout
    assert "Words in a review" in (corpus.workspace.reports / "report.html").read_text()
    assert "Length study: ready" in run("status").stdout
    assert "trains no model" in run("models", "refit", "length", status=2).stderr

    result = json.loads(run("study", "acceptance", "--model", "extra_trees", "--json").stdout)
    assert result["method"] == "extra_trees" and result["metrics"]["auc"] > 0.5
    retested = run("study", "acceptance", "--model", result["model"], "--json").stdout
    assert json.loads(retested)["metrics"]["auc"] == result["metrics"]["auc"]
    script = "import peerscope; print(*peerscope.AcceptanceConfig().columns)"
    assert "runtime_mentions" in python("-c", script, PYTHONPATH=str(copy.parent)).stdout
