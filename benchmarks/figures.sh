#!/usr/bin/env bash
# The studies behind the docs' tables, on the workspace of `make real`. The benchmarks give the rest.
set -euo pipefail
export PEERSCOPE_WORKSPACE=real-workspace
early=iclr2018,iclr2019,iclr2020,iclr2021
late=iclr2022,iclr2023
texts="--source texts-2017-2023"

# docs/acceptance.md and docs/chairs.md
for model in auto best; do
    peerscope study acceptance $texts --train $early --test $late --model $model
done
peerscope study acceptance $texts --train $early --test $late --target mean_rating
for balance in natural balanced-test; do
    peerscope study acceptance $texts --train $early,$late --balance $balance
    peerscope study acceptance --source texts-2024-2025 --train iclr2025 --balance $balance
done
peerscope study acceptance $texts --train $early,$late --balance balanced
peerscope study acceptance --source texts-2024-2025 --train iclr2024,iclr2025 --balance balanced
peerscope study acceptance --source texts-2018 --train iclr2018
peerscope study acceptance --input abstract --train iclr2026
for error in 0.05 0.25; do
    peerscope triage iclr2023 $texts --max-error $error
done

# docs/reviews.md
for model in auto best; do
    peerscope study reviews --train iclr2019,iclr2021 --model $model
done
peerscope study reviews --train iclr2020

# docs/rebuttals.md, docs/advise.md and docs/authors.md
peerscope study rebuttals --train iclr2024
peerscope models refit advise -o $PEERSCOPE_WORKSPACE/advice_model.json
peerscope models refit --train $early,$late -o $PEERSCOPE_WORKSPACE/draft_model.json

# docs/reliability.md
peerscope study reliability

# docs/training.md
peerscope train small-encoder --train iclr2026
peerscope study acceptance --input abstract --train iclr2026 --model best --member models:/peerscope-small-encoder/1
peerscope train small --train iclr2026 --arms fine_tuned,pretrained --balance natural
for preset in small-vl dinov2; do
    peerscope train $preset --source pdfs-2025-as-submitted --train iclr2025 --set data.folds=3 --ranks 1
done

# docs/benchmark.md. Any table of scores prints the baselines, so this one ranks by row order.
for task in acceptance-text acceptance-abstract review-rating review-decision rating-rise; do
    folder=$PEERSCOPE_WORKSPACE/exports/$task
    peerscope benchmark export $task $folder
    python -c "import pandas as pd
ids = pd.read_parquet('$folder/test.parquet', columns=['id'])
ids.assign(score=ids.index).to_csv('$folder.csv', index=False)"
    peerscope benchmark score $task $folder.csv --name row-order
done
