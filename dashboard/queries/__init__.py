"""What the pages and the API read: a module or package for each page, over those in `shared`."""
