"""A RecurrentModel in torch's own layers, with the same weights: the reference and the peer."""

import numpy as np
import torch

LAYERS = {"rnn": torch.nn.RNN, "lstm": torch.nn.LSTM, "gru": torch.nn.GRU}


class TorchRecurrent(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        vocab_size, dim, hidden_size = model.vocab_size, model.embedding.dim, model.hidden_size
        self.token = torch.nn.Embedding(vocab_size, dim)
        self.layers = LAYERS[model.kind](dim, hidden_size, model.n_layers, batch_first=True)
        self.head = torch.nn.Linear(hidden_size, vocab_size)
        self.load_state_dict(in_torch_layout(model.parameters()), assign=True)

    def forward(self, ids):
        return self.head(self.layers(self.token(torch.as_tensor(ids)))[0])

    def loss(self, ids, targets):
        logits = self(ids).flatten(0, 1)
        return torch.nn.functional.cross_entropy(logits, torch.as_tensor(targets).flatten())


def in_torch_layout(arrays):
    """Copies of our parameters or gradients, under torch's names, with outputs before inputs."""
    tensors = {}
    for name, array in arrays.items():
        array = np.asarray(array)
        if name != "token.weight" and array.ndim > 1:
            array = array.mT.reshape(-1, array.shape[-2])
        if name.startswith("layers."):
            _, layer, side, kind = name.split(".")
            name = f"layers.{kind}_{side[0]}h_l{layer}"
        tensors[name] = torch.tensor(np.ascontiguousarray(array))
    return tensors
