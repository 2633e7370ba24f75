SELECT * EXCLUDE (target), target = 8 AS is_eight FROM source
