site_name: powergrid-jax
docs_dir: build/manual # `make docs` copies the pages there, with the files that they link to
use_directory_urls: false # so that the site also opens from a folder
theme:
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            filters: ["!^_"]
            heading_level: 2
            inherited_members: true
            members_order: __all__
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
nav:
  - Home: README.md
  - Start here:
      - docs/install.md
      - docs/game.md
      - docs/training.md
      - docs/bring-your-own.md
      - docs/algorithms.md
      - docs/suite.md
      - docs/arena.md
  - Play and watch:
      - docs/watching.md
      - docs/advice.md
  - Reference:
      - docs/glossary.md
      - docs/api.md
      - docs/reference.md
      - docs/interface.md
      - docs/trainer.md
      - docs/agents.md
      - docs/champion.md
      - docs/scripts.md
      - docs/planning.md
      - docs/rules.md
      - docs/boards.md
      - docs/ticket-to-ride.md
      - docs/interop.md
      - docs/pgx.md
      - docs/pytag.md
      - docs/performance.md
      - docs/gpu.md
      - docs/reproducing.md
      - CHANGELOG.md
  - For contributors:
      - docs/architecture.md
      - docs/development.md
