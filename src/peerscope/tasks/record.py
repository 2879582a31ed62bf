"""Tasks that add to the record."""

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.demo.load import load_demo
from peerscope.corpus.importers.run import ImportResult
from peerscope.tasks.options import plain_task


@plain_task("import")
def import_files(workspace: str, paths: list[str]) -> ImportResult:
    return Corpus(workspace).import_paths(*paths)


@plain_task("simulate-demo")
def simulate_demo(workspace: str) -> list[str]:
    return load_demo(Corpus(workspace))
