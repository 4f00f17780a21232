rowFilter: amount IS NOT NULL
rules:
  - name: present
    column: id
    dimension: COMPLETENESS
    nonNullExpectation: {}
  - name: known
    column: status
    dimension: VALIDITY
    threshold: 0.9
    setExpectation:
      values: [new, paid]
  - name: usual
    column: amount
    dimension: VALIDITY
    statisticRangeExpectation:
      statistic: MEAN
      maxValue: "100"
