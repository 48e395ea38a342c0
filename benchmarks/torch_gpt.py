"""MiniGPT and its training step in torch, with the fused operations that nanoGPT uses."""

import itertools

import torch
from torch.nn import functional

from minigpt_input import DataLoader, MiniGPT
from minigpt_input.nn.hyperparameters import Hyperparameters


class TorchGPT:
    """A copy of a MiniGPT with learned positions, whose gradients come from autograd."""

    def __init__(self, model: MiniGPT) -> None:
        self.n_layers, self.n_heads = model.n_layers, model.n_heads
        self.weights = {
            name: torch.tensor(weight, requires_grad=True)
            for name, weight in model.parameters().items()
        }

    def norm(self, x: torch.Tensor, name: str) -> torch.Tensor:
        weight, bias = self.weights[f"{name}.norm.weight"], self.weights[f"{name}.norm.bias"]
        return functional.layer_norm(x, weight.shape, weight, bias)

    def linear(self, x: torch.Tensor, name: str) -> torch.Tensor:
        return functional.linear(x, self.weights[f"{name}.weight"].T, self.weights[f"{name}.bias"])

    def attention(self, x: torch.Tensor, name: str) -> torch.Tensor:
        packed = self.linear(self.norm(x, name), f"{name}.input")
        parts = (
            part.unflatten(2, (self.n_heads, -1)).transpose(1, 2) for part in packed.chunk(3, 2)
        )
        heads = functional.scaled_dot_product_attention(*parts, is_causal=True)
        return self.linear(heads.transpose(1, 2).flatten(2), f"{name}.output")

    def feed_forward(self, x: torch.Tensor, name: str) -> torch.Tensor:
        hidden = self.linear(self.norm(x, name), f"{name}.input")
        return self.linear(functional.gelu(hidden, approximate="tanh"), f"{name}.output")

    def loss(self, ids, targets) -> torch.Tensor:
        table = self.weights["token.weight"]
        x = functional.embedding(torch.as_tensor(ids), table)
        x = x + self.weights["position.weight"][: x.shape[1]]
        for block in range(self.n_layers):
            x = x + self.attention(x, f"blocks.{block}.attention")
            x = x + self.feed_forward(x, f"blocks.{block}.feed_forward")
        logits = functional.linear(self.norm(x, "final"), table)
        return functional.cross_entropy(logits.flatten(0, 1), torch.as_tensor(targets).flatten())

    def evaluate(self, loader: DataLoader) -> float:
        with torch.no_grad():
            sums = [(self.loss(x, y).item() * y.size, y.size) for x, y in loader]
        return sum(total for total, _ in sums) / sum(count for _, count in sums)

    def train(self, loader: DataLoader, options: Hyperparameters, steps: int):
        """Take one step at each `next`, and yield its loss."""
        weights = list(self.weights.values())
        groups = [
            {"params": [w for w in weights if w.ndim == 2], "weight_decay": options.weight_decay},
            {"params": [w for w in weights if w.ndim == 1], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(groups, betas=options.betas)
        batches = itertools.chain.from_iterable(itertools.repeat(loader))
        for step in range(steps):
            for group in optimizer.param_groups:
                group["lr"] = options.rate(step, steps)
            optimizer.zero_grad()
            loss = self.loss(*next(batches))
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, options.max_norm)
            optimizer.step()
            yield loss.item()
