"""The Compare page, whose pairs of jobs a pull request's page shows too."""
