title: cpslib
author: The cpslib developers
copyright: "2027"

# cpscli.book.extension runs the notebooks, through papermill.
execute:
  execute_notebooks: "off"
  stderr_output: remove

bibtex_bibfiles: [book/references.bib]

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

sphinx:
  config:
    # Listed in full to leave out sphinx_thebe, which points at a CDN and fails on every page.
    extensions:
      - cpscli.book.extension
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx-mathjax-offline
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
    bibtex_reference_style: author_year
    html_static_path: [book/static]
    html_css_files: [book.css, course.css, report.css, explorers.css, print.css]
    html_js_files:
      - download.js
      - tables.js
      - print.js
      - paper-exhibits.js # generated
      - search.js
      - explorers.js
      - explore-scores.js
      - explore-ikasl.js
    html_copy_source: false
    html_show_search_summary: false # Sphinx fetches them, which fails from file://; see search.js
    html_context:
      default_mode: auto # or the theme logs an error
    html_theme_options:
      home_page_in_toc: true
      navbar_persistent: []
      use_download_button: false
      logo:
        text: cpslib
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    nb_merge_streams: true
    myst_heading_anchors: 3
    autodoc_member_order: bysource
    autodoc_typehints: none
    autodoc_preserve_defaults: true
    napoleon_use_ivar: true
    default_role: literal
