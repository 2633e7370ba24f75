-- `boat` and `body` are known only after the sinking. They stay in, for the leak screen to find.
SELECT
    *,
    CASE
        WHEN name LIKE '%, Mr.%' THEN 'Mr'
        WHEN name LIKE '%, Mrs.%' THEN 'Mrs'
        WHEN name LIKE '%, Miss.%' THEN 'Miss'
        WHEN name LIKE '%, Master.%' THEN 'Master'
        ELSE 'other'
    END AS title,
    sibsp + parch + 1 AS family_size,
    left(cabin, 1) AS deck
FROM source
