site_name: bayesbio
strict: true
theme:
  name: readthedocs
  highlightjs: false  # which would come from the network
exclude_docs: |
  *.py
  __pycache__
hooks: [docs/site_hooks.py]
extra_css: [site.css]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Getting started: index.md
  - Using it:
      - commands.md
      - python.md
      - summaries.md
      - data.md
      - comparing.md
      - papers.md
      - modes.md
      - saved-fits.md
  - Declaring a model:
      - formulas.md
      - models.md
      - bugs.md
      - priors.md
      - notation.md
  - Methods:
      - effects.md
      - inference.md
      - prediction.md
      - assessment.md
      - selection.md
      - studies.md
      - teaching.md
      - diagnostics.md
  - Fields:
      - bioassay.md
      - measurement-error.md
      - survival.md
      - longitudinal.md
      - maps.md
  - The book and the course:
      - cases.md
      - gallery.md
      - examples.md
      - errata.md
      - course/README.md
  - Reference:
      - reference.md
      - distributions.md
      - engines.md
      - exact.md
      - performance.md
      - limits.md
      - architecture.md
