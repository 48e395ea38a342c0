"""A local page for trying tokenizers. The browser only shows what Python draws."""

from minigpt_input.explainer.playground.server import Playground

__all__ = ["Playground"]
