"""Statistics down the columns of a matrix, for many series at once. Nothing here knows of CI."""
