#!/usr/bin/env python
from compilewatch.cli import main

if __name__ == "__main__":
    main()
