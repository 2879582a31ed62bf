#!/usr/bin/env bash
# Measure every figure of the docs again, and draw their pictures.
#
# Each step prints into its own file in $FIGURES. A step whose file exists is skipped, so a run that
# was stopped goes on where it was. The default folder is named for the code, so new code starts anew.
set -uo pipefail
cd "$(dirname "$0")/.."
code=$(git ls-files -z src benchmarks requirements | xargs -0 cat | git hash-object --stdin)
FIGURES=${FIGURES:-figures/${code:0:8}}
mkdir -p "$FIGURES"
failed=()

step() {
    local output
    output=$FIGURES/$(printf %s "${*//$FIGURES\//}" | tr -cs 'A-Za-z0-9_,' -).txt
    [ -e "$output" ] && return
    echo "$(date +%T) $*"
    if { echo "\$ $*" && time "$@"; } &> "$output.part"; then
        mv "$output.part" "$output"
    else
        failed+=("$output.part")
        return 1
    fi
}

# This is the example of docs/benchmark.md, with the page's own code.
score_example() (
    code=$(sed -n '/^```python/,/^```$/{/^```/!p}' docs/benchmark.md)
    export PEERSCOPE_WORKSPACE=$(realpath "$PEERSCOPE_WORKSPACE")
    cd "$FIGURES" &&
        peerscope benchmark export acceptance-abstract abstracts/ &&
        python -c "$code" &&
        peerscope benchmark score acceptance-abstract scores.csv --name tf-idf
)

# Any table of scores prints a task's baselines, so this one ranks by row order.
baselines() {
    local folder=$PEERSCOPE_WORKSPACE/exports/$1
    peerscope benchmark export "$1" "$folder" &&
        python -c "import pandas as pd
ids = pd.read_parquet('$folder/test.parquet', columns=['id'])
ids.assign(score=ids.index).to_csv('$folder.csv', index=False)" &&
        peerscope benchmark score "$1" "$folder.csv" --name row-order
}

# README.md. The pictures come next, since later studies would join the report.
step peerscope run --verbose --import benchmarks/shared-data.toml --workspace "$FIGURES/workspace" ||
    { cat "${failed[@]}"; exit 1; }
step python benchmarks/pictures.py "$FIGURES/workspace/reports/report.html" docs/images
step python benchmarks/examples.py

export PEERSCOPE_WORKSPACE=$FIGURES/workspace
early=iclr2018,iclr2019,iclr2020,iclr2021
late=iclr2022,iclr2023
texts="--source texts-2017-2023"

# docs/acceptance.md and docs/chairs.md
for model in auto best; do
    step peerscope study acceptance $texts --train $early --test $late --model $model
done
step peerscope study acceptance $texts --train $early --test $late --target mean_rating
for balance in natural balanced-test; do
    step peerscope study acceptance $texts --train $early,$late --balance $balance
    step peerscope study acceptance --source texts-2024-2025 --train iclr2025 --balance $balance
done
step peerscope study acceptance $texts --train $early,$late --balance balanced
step peerscope study acceptance --source texts-2024-2025 --train iclr2024,iclr2025 --balance balanced
step peerscope study acceptance --source texts-2018 --train iclr2018
step peerscope study acceptance --input abstract --train iclr2026
for error in 0.05 0.25; do
    step peerscope triage iclr2023 $texts --max-error $error
done

# docs/reviews.md
for model in auto best; do
    step peerscope study reviews --train iclr2019,iclr2021 --model $model
done
step peerscope study reviews --train iclr2020

# docs/rebuttals.md, docs/advise.md and docs/authors.md
step peerscope study rebuttals --train iclr2024
step peerscope models refit advise -o "$PEERSCOPE_WORKSPACE/advice_model.json"
step peerscope models refit --train $early,$late -o "$PEERSCOPE_WORKSPACE/draft_model.json"

# docs/reliability.md
step peerscope study reliability

# docs/training.md and docs/gpus.md
step peerscope train small --train iclr2026 --dry-run
step peerscope train small-encoder --train iclr2026
step peerscope study acceptance --input abstract --train iclr2026 --model best --member models:/peerscope-small-encoder/1
step peerscope train small --train iclr2026 --arms fine_tuned,pretrained --balance natural
for preset in small-vl dinov2; do
    step peerscope train $preset --source pdfs-2025-as-submitted --train iclr2025 --set data.folds=3 --ranks 1
done

# docs/benchmark.md
step score_example
for task in acceptance-text acceptance-abstract review-rating review-decision rating-rise; do
    step baselines $task
done

# docs/development.md, and the pages that it points to
unset PEERSCOPE_WORKSPACE
names=$(cd benchmarks && python -c 'from run import BENCHMARKS; print(*BENCHMARKS)') || exit 1
for name in $names; do
    step python benchmarks/run.py "$name"
done

if [ ${#failed[@]} -gt 0 ]; then
    printf '%s\n' "These steps failed. The same command tries them again." "${failed[@]}"
    exit 1
fi
echo "Every step is done. The figures are in $FIGURES."
