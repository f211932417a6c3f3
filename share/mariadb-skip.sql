-- A controller that is newer than a dump knows rows by numbers that must not go to others.
SELECT coalesce(max(job_db_inx), 0) + 1000000 INTO @next FROM `@CLUSTER@_job_table`;
EXECUTE IMMEDIATE concat('ALTER TABLE `@CLUSTER@_job_table` AUTO_INCREMENT = ', @next);
