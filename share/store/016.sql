-- The last day of the course with which a person's account was to end, if they have left that course. Leaving it does
-- not make the account last longer. It is forgotten once it has passed, or when they join another project.
ALTER TABLE people ADD COLUMN left_course_ends TEXT;

CREATE TRIGGER forget_left_course AFTER INSERT ON memberships BEGIN
    UPDATE people SET left_course_ends = NULL WHERE name = NEW.person AND left_course_ends NOTNULL;
END;

-- The last day of each account that has one. A student ends with the last of their courses, unless they lead a
-- project, or are in another that is open beyond that day. What `within` gives is no membership, and ends with the course.
DROP VIEW last_days;
CREATE VIEW last_days AS
SELECT name AS person, ends AS day FROM people WHERE ends != 'never'
UNION ALL
SELECT person, day FROM (
    SELECT person, max(ends) AS day FROM (
        SELECT person, ends FROM projects JOIN memberships ON project = name
        WHERE is_ending_accounts AND NOT has_ended_accounts AND ends NOTNULL
        UNION ALL
        SELECT name, left_course_ends FROM people WHERE left_course_ends NOTNULL
    ) GROUP BY person
) AS students
WHERE (SELECT ends FROM people WHERE name = students.person) ISNULL AND NOT EXISTS (
    SELECT 1 FROM memberships JOIN projects ON project = name
    WHERE person = students.person AND (is_leader OR (state = 'open' AND (ends ISNULL OR ends > day)))
);
