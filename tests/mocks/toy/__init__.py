"""A provider that misbehaves on request, as no real one can be made to. `support.toy` installs it."""
