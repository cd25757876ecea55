#!/usr/bin/env bash
# Rebuilds the two models of pas_gan/bundled/ja. Run it in a checkout:
#
#   recipes/ja_bundled.sh KWDLC WAC VECTORS DOCUMENTS MORE_RAW...
#
# DOCUMENTS is a directory of NAME.txt.gz files. MORE_RAW is extra text for synthetic zero pronouns.
# pas_gan/bundled/ja/README.md lists the data sources. Set AMP=false on a CPU without bfloat16
# instructions. Running the script again resumes an interrupted run.
set -euo pipefail
kwdlc=$1 wac=$2 vectors=$3 documents=$4
shift 4
runs=runs/ja_bundled
bundled=pas_gan/bundled/ja
splits=$kwdlc/id/split_for_pas
mkdir -p $runs

train_model() {
  local name=$1 config=$2 arguments=${3:-} overrides=${4:-}
  [ -f "$runs/$name/model.tar.gz" ] && return
  echo "(import '$PWD/training_config/$config.jsonnet')(kwdlc='$kwdlc', wac='$wac'," \
    "vectors='$vectors', mixed_precision=${AMP:-true}, $arguments) + {$overrides}" > "$runs/$name.jsonnet"
  allennlp train "$runs/$name.jsonnet" -s "$runs/$name" $([ -d "$runs/$name" ] && echo --recover)
}
prepare_documents() {
  python recipes/ja_raw_documents.py --annotated "$kwdlc/knp" "$wac/knp" \
    --held-out benchmarks/genre_labels.jsonl "$@"
}
# Initializes from the run `start`, and trains on the first `shard_count` shards of the raw text.
distil_model() {
  local name=$1 start=$2 shard_count=$3 epochs=$4
  train_model "$name" pas_document_distill "teacher='$runs/teacher', start='$runs/$start', epochs=$epochs,
    raw=['$runs/raw/%d.txt' % shard for shard in std.range(0, $shard_count - 1)],
    zeros='$runs/all_raw/0.txt', zeros_analyzer='$runs/supervised.model'" "${5:-}"
}

python recipes/ja_loanwords.py "$splits/train.id" "$wac/id/train.id"
train_model parser ja_parser
pas-gan export $runs/parser -o $bundled/parser.model

train_model supervised pas_document epochs=14 'dropout:: 0.2'
pas-gan export $runs/supervised -o $runs/supervised.model
train_model teacher pas_document_frozen
prepare_documents "$documents"/*.txt.gz --most-characters 500000 --parts 12 -o $runs/raw
prepare_documents "$documents"/*.txt.gz "$@" --parts 1 -o $runs/all_raw
distil_model first_round supervised 4 2
distil_model second_round first_round 7 4
distil_model third_round second_round 7 2 \
  'trainer+: {optimizers+: {adam+: {lr: 0.0015}}}, data_loader+: {streams+: {zeros+: {batch_size: 96}}}'
pas-gan export $runs/third_round --dev "$splits/dev.id" -o $bundled/analyzer.model
