// Gen+Adv: the generator, trained against a validator on raw text. The defaults are the paper's.
local pas = import 'pas.libsonnet';

function(
  kwdlc=null, raw=null, vectors=null, vector_size=100, size=null, epochs=null, seed=1, mixed_precision=false,
  remedies={},  // `raw_weight`, and the options of the `adversarial_pas` model
  validator={},  // the validator's config, such as {type: 'encoder_validator', pretrained: {model_name: '...'}}
  held_out=null,  // [{corpus, generator}, ...]: train the validator on each archive's errors on its corpus
  use_amp=mixed_precision,  // an alias of `mixed_precision`
)
  pas.config(kwdlc, vectors, vector_size, size, epochs, seed, use_amp)
  + pas.with_raw(raw)
  + pas.with_validator(remedies, validator, held_out)
