# yaml-language-server: $schema=https://raw.githubusercontent.com/platform/keel/v1/schemas/offline-model.schema.json
# The scripted model: it answers when no real one is set, and proves wiring, not quality.
# {name} in a question captures text. `if` and ${...} are JMESPath over the captures and each tool's result.
format: 1
lines:
  - question: Can "{title}" go on {service} in {country} on {date}?
    calls:
      - find_window:
          title: ${title}
          country: ${country}
          service: ${service}
    answers:
      - if: find_window.row == null
        answer:
          table_row: null
          clause_id: null
          available: false
          exclusive: false
          constraints: [no_rights]
      - if: date < find_window.row.opens || date > find_window.row.closes
        answer:
          table_row: ${find_window.row.id}
          clause_id: ${find_window.clauses.grant.id}
          available: false
          exclusive: ${find_window.row.exclusive}
          constraints: [outside_window]
      - if: date <= find_window.clauses.holdback.until
        answer:
          table_row: ${find_window.row.id}
          clause_id: ${find_window.clauses.holdback.id}
          available: false
          exclusive: ${find_window.row.exclusive}
          constraints: [holdback]
      - if: join('T', [date, '00:00']) < find_window.clauses.embargo.lifts_local
        answer:
          table_row: ${find_window.row.id}
          clause_id: ${find_window.clauses.embargo.id}
          available: false
          exclusive: ${find_window.row.exclusive}
          constraints: [embargo]
      - if: date > find_window.clauses.clearance.expires
        answer:
          table_row: ${find_window.row.id}
          clause_id: ${find_window.clauses.clearance.id}
          available: false
          exclusive: ${find_window.row.exclusive}
          constraints: [clearance_expired]
      - answer:
          table_row: ${find_window.row.id}
          clause_id: ${find_window.clauses.grant.id}
          available: true
          exclusive: ${find_window.row.exclusive}
          constraints: []
