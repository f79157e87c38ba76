"""`compilewatch preview`: compiles what a change reaches, before and after it, in copies of the checkout."""
