sources:
  - name: nyc
    tables:
      - name: airlines
      - name: airports
      - name: planes
      - name: flights
        data_tests:
          - dq.rules:
              name: flights_rules
              arguments:
                rules:
                  - {id: a-year-of-flights, type: min_row_count, min: 300000}
                  - {id: departed, type: not_null, field: dep_time, tolerance: 3%}
                  - {id: tail-known, type: not_null, field: tailnum, severity: warning}
                  - {id: arrival-mostly-there, type: null_ratio_max, field: arr_delay, max_ratio: 0.02, severity: warning}
                  - {id: from-new-york, type: allowed_values, field: origin, values: [EWR, JFK, LGA]}
                  - {id: clock-time, type: range, field: dep_time, min: 0, max: 2359}
                  - {id: left-within-ten-hours, type: range, field: dep_delay, max: 600, severity: warning}
                  - {id: far-enough-from-newark, type: range, field: distance, min: 100, where: "origin = 'EWR'", severity: warning}
                  - {id: registration, type: regex, field: tailnum, pattern: 'N[1-9]\d{0,2}[0-9A-Z]{0,2}'}
                  - {id: full-registration, type: min_length, field: tailnum, min: 6, severity: info}
                  - {id: carrier-code, type: max_length, field: carrier, max: 2}
                  - {id: plausible-speed, type: row_condition, field: air_time, null_allowed: true, condition: distance * 60 < air_time * 600}
                  - {id: carrier-exists, type: references, field: carrier, to: airlines}
                  - {id: destination-exists, type: references, field: dest, to: airports, to_field: faa}
                  - {id: plane-exists, type: references, field: tailnum, to: planes, severity: warning}
                  - {id: one-flight-a-day, type: unique, fields: [year, month, day, carrier, flight]}
                  - {id: one-plane-at-a-time, type: unique, fields: [tailnum, time_hour, minute]}
                  - {id: many-destinations, type: min_distinct, field: dest, min: 100}
                  - {id: usual-delay, type: statistic, field: dep_delay, statistic: percentile, percentile: 0.95, max: 90}
                  - id: arrived-so-departed
                    type: sql_assertion
                    sql: select * from ${schemaTable} where arr_time is not null and dep_time is null
