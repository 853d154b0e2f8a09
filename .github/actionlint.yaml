paths:
  .github/workflows/soak.yml:
    # GitHub's job context has these two, and actionlint has yet to learn of them.
    ignore: ['property "workflow_(repository|sha)" is not defined']
