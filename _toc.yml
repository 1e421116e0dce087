format: jb-book
root: book/index
parts:
  - caption: At a glance
    chapters:
      - file: book/ledger
      - file: book/exhibits
      - file: book/limits
  - caption: Imbalanced faults, rerun
    chapters:
      - file: notebooks/imbalance/first_run
      - file: notebooks/imbalance/data_and_method
      - file: notebooks/imbalance/nine_methods
      - file: notebooks/imbalance/window_length
      - file: notebooks/imbalance/rare_faults
      - file: notebooks/imbalance/split
      - file: notebooks/imbalance/paper_tables
      - file: notebooks/imbalance/four_data_sets
      - file: notebooks/imbalance/full_recipe
      - file: notebooks/imbalance/explore
      - file: notebooks/imbalance/fault_claims
  - caption: Drift without labels, rerun
    chapters:
      - file: notebooks/drift/ikasl
      - file: notebooks/drift/sea
      - file: notebooks/drift/activity
      - file: notebooks/drift/drift_window_length
      - file: notebooks/drift/energy
      - file: notebooks/drift/drift_claims
  - caption: What to use instead
    chapters:
      - file: book/choose
      - file: notebooks/imbalance/what_works
      - file: notebooks/imbalance/alarms
      - file: notebooks/drift/tracker
      - file: notebooks/drift/comparison
      - file: notebooks/imbalance/closed_loop
      - file: notebooks/report/speed
  - caption: Course
    chapters:
      - file: book/course
      - file: notebooks/course/lesson_1_accuracy
      - file: notebooks/course/lesson_2_leakage
      - file: notebooks/course/lesson_3_rebalancing
      - file: notebooks/course/lesson_4_building_lrcl
      - file: notebooks/course/lesson_5_kinds_of_drift
      - file: notebooks/course/lesson_6_growing_maps
      - file: notebooks/course/lesson_7_scoring_detectors
      - file: notebooks/course/lesson_8_closing_the_loop
      - file: notebooks/course/lab_1_leakage
      - file: notebooks/course/lab_2_window
      - file: book/teaching
      - file: book/assignments
  - caption: Manual
    chapters:
      - file: book/install
      - file: book/rerun
      - file: book/your_data
      - file: book/drift
      - file: book/diagnose
      - file: book/classifier
      - file: book/detectors
      - file: book/closed_loop
      - file: book/own_method
      - file: book/developing
  - caption: Reference
    chapters:
      - file: book/commands
      - file: book/parameters
      - file: book/api
      - file: book/data
      - file: book/glossary
      - file: book/cite
      - file: book/references
