// The cross-domain systems. Each is a base segmenter, then a phase named `adaptation`.
local cws = import 'cws.libsonnet';

// `args` are those of cws_daat.jsonnet.
function(args)
  local size = cws.sizes[args.size];
  local batch_size = cws.batch_size(size, args.source);
  local raw =
    if args.raw != null then args.raw
    else if args.source == null then cws.sample_path('garden_raw.txt')
    else error '`raw`, the target text, is required when `source` is set';
  local dev = cws.value_or_sample(args.dev, args.raw, 'garden_dev.txt');

  // A window is about two million characters, which bounds memory and the text that `--recover` rereads.
  local stream(reader) = { reader: reader, batch_size: batch_size, window: 51200 };
  local raw_stream = stream(cws.reader('CwsRawReader', args.encoding, args.simplify));
  // The annotation points this stream at the file that it writes.
  local annotated_stream = stream(cws.reader('CwsBmesReader', 'utf-8', args.simplify));
  local annotation = {
    type: 'distant_annotation',
    phase: 'adaptation',
    raw: raw,
    gold: dev,
    encoding: args.encoding,
    miner: args.miner,
    stream: 'target',
  };
  local feature_sample = { type: 'feature_sample', phase: 'adaptation' };

  // The passes are divided into four epochs, so that even one pass has a learning curve.
  local adaptation = cws.supervised_phase('adaptation', 'target', 4) {
    epoch_stream: 'target',
    passes: args.passes / 4,
  };
  local step(stream) = { name: stream, streams: stream, optimizer: 'adaptation' };
  // The paper's odd and even steps. Both include `tagging_losses`.
  local adversarial_steps(tagging_losses) = [
    step(name) {
      streams: { source: 'source', target: 'target' },
      losses: tagging_losses { [name]: if name == 'confusion' then args.adversarial_weight else 1 },
    }
    for name in ['discriminator', 'confusion']
  ];
  local adversarial_model = { type: 'daat_segmenter', num_filters: size.filters };

  local system(phase, callbacks, model={}, target=annotated_stream, optimizer=cws.adam(0.001)) =
    local base_phase = cws.supervised_phase('base', 'source', args.base_epochs) { selects: false };
    cws.base_config(args.source, dev, batch_size, args.encoding, args.mixed_precision, args.seed, args.simplify) {
      train_data_path+: { target: raw },
      data_loader+: {
        streams+: {
          vocabulary: raw_stream { data: 'target' },
          target: target { vocabulary: false },
        },
      },
      model: {
        type: 'crf_segmenter',
        embedder: cws.embedder(size, args.dictionary),
        encoder: cws.encoder(size),
      } + model,
      trainer+: {
        optimizers: { base: cws.adam(0.002), [if optimizer != null then 'adaptation']: optimizer },
        phases: if args.base == null then [base_phase, phase] else [phase],
        callbacks: [{ type: 'base_segmenter', phase: 'adaptation', archive: args.base }] + callbacks,
      },
    };

  {
    daat: system(
      adaptation { steps: adversarial_steps({ source: 1, target: 1 }) },
      [annotation, feature_sample],
      model=adversarial_model,
    ),

    // No annotation: the raw text is used only by the adversarial losses.
    at: system(
      adaptation { steps: adversarial_steps({ source: 1 }) },
      [feature_sample],
      model=adversarial_model { predict_with: 'source' },
      target=raw_stream,
    ),

    // The base segmenter, corrected by the mined words. Its phase has no steps, and only validates.
    da: system(
      { name: 'adaptation', steps: [] },
      [annotation { stream: null }],
      model={ lexicon_size: 200000 },
      optimizer=null,
    ),

    // A new network, trained on the annotated text alone, for four times the passes.
    target: system(
      adaptation { passes: args.passes },
      [annotation { restart: true }],
      optimizer=cws.adam(0.002),
    ),

    // The base segmenter, trained further on alternating batches of both corpora.
    mix: system(adaptation { steps: [step('source'), step('target')] }, [annotation]),
  }
