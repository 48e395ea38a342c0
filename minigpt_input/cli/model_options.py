"""What the commands that train or use a model share."""

DEFAULT = "(default: %(default)s)"
