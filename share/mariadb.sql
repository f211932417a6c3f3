CREATE DATABASE mysql;
USE mysql;
SET @auth_root_socket=NULL;
SET @skip_auth_anonymous=1;
@TABLES@
@ROWS@
-- slurmdbd makes it only on the error code of MariaDB 10; version 11 gives another.
CREATE DATABASE slurm_acct_db;
