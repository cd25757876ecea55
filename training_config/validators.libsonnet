// Validator configs and training steps, shared by the sentence task and the document task.
{
  generator_only:: { parameters: ['^generator\\.'] },

  step:: {
    name: 'validator',
    streams: 'validator',
    losses: { validator: 1 },
    parameters: ['^validator\\.'],
    optimizer: 'validator',
  },

  // The paper's validator embeds only words.
  paper(embedders, hidden_size):: {
    type: 'validator',
    embedder: { token_embedders: {
      [name]: if std.member(['vector', 'word'], name) then embedders[name] else { type: 'empty' }
      for name in std.objectFields(embedders)
    } },
    hidden_size: hidden_size,
    dropout: 0.5,
  },

  // The keys that `candidate_validator` and its subclasses share.
  candidates(embedders):: {
    embedder: { token_embedders: embedders },
    encoder: { type: 'padded_bilstm', hidden_size: 128, num_layers: 2, dropout: 0.3 },
    hidden_size: 128,
    dropout: 0.3,
  },

  // A candidate validator is trained in this phase, and frozen afterwards.
  candidates_phase(epochs):: {
    name: 'validator',
    epochs: epochs,
    steps: [$.step { repeat: 4 }],
    selects: false,
    warmup: 0.03,
    learning_rate_decay: true,
  },

  candidates_optimizer:: { type: 'adam', lr: 0.002 },
}
