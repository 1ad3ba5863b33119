-- Names are blobs because they may hold any bytes.

CREATE TABLE threads (
	thread    INTEGER PRIMARY KEY,
	principal BLOB NOT NULL,
	id        BLOB NOT NULL,
	revision  INTEGER NOT NULL,
	bytes     INTEGER NOT NULL,
	length    INTEGER NOT NULL,
	head      BLOB NOT NULL,
	UNIQUE (principal, id)
) STRICT;

-- Apart from the head, so that a write without data does not copy it.
CREATE TABLE thread_data (
	thread INTEGER PRIMARY KEY,
	data   BLOB NOT NULL
) STRICT;

CREATE TABLE thread_messages (
	thread   INTEGER NOT NULL,
	position INTEGER NOT NULL,
	message  BLOB NOT NULL,
	PRIMARY KEY (thread, position)
) STRICT;

-- One row for each principal that has a thread.
CREATE TABLE thread_usage (
	principal BLOB PRIMARY KEY,
	bytes     INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TRIGGER thread_inserted AFTER INSERT ON threads BEGIN
	INSERT INTO thread_usage VALUES (new.principal, new.bytes)
	ON CONFLICT DO UPDATE SET bytes = bytes + new.bytes;
END;

CREATE TRIGGER thread_updated AFTER UPDATE ON threads WHEN new.bytes != old.bytes BEGIN
	UPDATE thread_usage SET bytes = bytes + new.bytes - old.bytes WHERE principal = new.principal;
END;

CREATE TRIGGER thread_deleted AFTER DELETE ON threads BEGIN
	DELETE FROM thread_data WHERE thread = old.thread;
	DELETE FROM thread_messages WHERE thread = old.thread;
	UPDATE thread_usage SET bytes = bytes - old.bytes WHERE principal = old.principal;
	DELETE FROM thread_usage WHERE principal = old.principal
		AND NOT EXISTS (SELECT 1 FROM threads WHERE principal = old.principal);
END;

CREATE TABLE tokens (
	key      BLOB PRIMARY KEY,
	revision BLOB NOT NULL,
	sealed   BLOB NOT NULL
) STRICT;

CREATE TABLE idempotency (
	principal BLOB NOT NULL,
	name      BLOB NOT NULL,
	expires   INTEGER NOT NULL, -- Unix milliseconds
	bytes     INTEGER NOT NULL,
	value     BLOB NOT NULL,
	PRIMARY KEY (principal, name)
) STRICT;

CREATE INDEX idempotency_by_expiry ON idempotency (expires);
CREATE INDEX idempotency_by_principal ON idempotency (principal, expires);

CREATE TABLE idempotency_usage (
	principal BLOB PRIMARY KEY,
	bytes     INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TRIGGER idempotency_inserted AFTER INSERT ON idempotency BEGIN
	INSERT INTO idempotency_usage VALUES (new.principal, new.bytes)
	ON CONFLICT DO UPDATE SET bytes = bytes + new.bytes;
END;

CREATE TRIGGER idempotency_updated AFTER UPDATE ON idempotency BEGIN
	UPDATE idempotency_usage SET bytes = bytes + new.bytes - old.bytes WHERE principal = new.principal;
END;

CREATE TRIGGER idempotency_deleted AFTER DELETE ON idempotency BEGIN
	UPDATE idempotency_usage SET bytes = bytes - old.bytes WHERE principal = old.principal;
	DELETE FROM idempotency_usage WHERE principal = old.principal AND bytes = 0;
END
