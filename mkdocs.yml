site_name: edml
site_description: Clustering that follows a few examples
site_dir: build/site
use_directory_urls: false # So that the pages also open from a folder.
exclude_docs: site/*.py
watch: [README.md, CHANGELOG.md, python/edml]

nav:
  - Home: index.md
  - Tutorials:
      - A spreadsheet: tutorial-spreadsheet.md
      - Texts: tutorial-embeddings.md
      - Single cells: tutorial-cells.md
  - How-to:
      - Install: install.md
      - Review the groups: review.md
      - The review page: review-page.md
      - A review over months: review-file.md
      - Propagation and search: review-propagation.md
      - Choose a learner: choosing.md
      - The command line: command-line.md
      - Python: python.md
      - Tables: tables.md
      - Text: text.md
      - Codebooks: codebooks.md
      - Several groups a row: multi-label.md
      - Batches: batches.md
      - Titles and parents: titles.md
      - Plots: plots.md
      - Dask: dask.md
      - C++: cpp.md
  - Methods:
      - GuidedClustering: guided.md
      - The other learners: methods.md
      - The paper's claims: paper.md
      - Performance: performance.md
  - Reference:
      - GuidedClustering: reference/guided.md
      - Review: reference/review.md
      - The other learners: reference/learners.md
      - Unsupervised parts: reference/unsupervised.md
      - Tables and files: reference/files.md
      - Plots: reference/plot.md
      - Indices and search: reference/search.md
      - The model file: model-file.md
      - Changelog: changelog.md
  - Contributing:
      - Making a change: contributing.md
      - Architecture: architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The default fonts would come from the internet.
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs]
extra_css: [site/style.css]

markdown_extensions:
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

hooks: [docs/site/hooks.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            line_length: 80
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
