-- When a request was approved, denied or closed. It is NULL for those decided before this column existed.
ALTER TABLE requests ADD COLUMN decided INTEGER;
