// DAAT: train or load the base segmenter, mine and annotate the raw text, train adversarially.
// `system` gives the other rows of the paper's table.
local systems = import 'cws_systems.libsonnet';

function(
  source=null,  // the segmented source corpus
  raw=null,  // the raw target text
  dev=null,  // segmented target text, to validate on
  base=null,  // an archive of cws_gcnn.jsonnet, instead of training the base segmenter
  system='daat',  // or 'da', 'target', 'mix' or 'at'
  miner={},
  adversarial_weight=1,
  base_epochs=14,
  passes=if raw == null then 8 else 1,  // over the target text
  size='default',
  encoding='utf-8',
  mixed_precision=false,
  seed=1,
  simplify=true,  // normalise Traditional characters to Simplified
  dictionary=null,  // a dictionary in jieba's format, for input features
)
  systems({
    source: source,
    raw: raw,
    dev: dev,
    base: base,
    miner: miner,
    adversarial_weight: adversarial_weight,
    base_epochs: base_epochs,
    passes: passes,
    size: size,
    encoding: encoding,
    mixed_precision: mixed_precision,
    seed: seed,
    simplify: simplify,
    dictionary: dictionary,
  })[system]
