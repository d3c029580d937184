"""The formats of the three databases. Add a migration at the end; never edit a released one."""

CATALOG = [
    """
    CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
    INSERT INTO settings VALUES ('identity', hex(randomblob(8))), ('generation', 0);

    CREATE TABLE roots (id INTEGER PRIMARY KEY, path BLOB NOT NULL UNIQUE);

    -- Subfolders that were seen to lie on another disk.
    CREATE TABLE mounts (
        root INTEGER NOT NULL REFERENCES roots,
        path BLOB NOT NULL,
        PRIMARY KEY (root, path)
    ) WITHOUT ROWID;

    CREATE TABLE contents (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        hash BLOB NOT NULL UNIQUE,
        size INTEGER NOT NULL,
        width INTEGER NOT NULL,
        height INTEGER NOT NULL,
        sketch BLOB NOT NULL
    );
    CREATE INDEX contents_by_size ON contents (size);

    CREATE TABLE files (
        root INTEGER NOT NULL REFERENCES roots,
        path BLOB NOT NULL,
        size INTEGER NOT NULL,
        modified INTEGER NOT NULL,
        changed INTEGER NOT NULL,
        content INTEGER REFERENCES contents,
        offline INTEGER NOT NULL DEFAULT 0,  -- 1: could not be reached, 2: its disk is gone
        failure TEXT,
        extras TEXT,  -- the decoders that were installed when it failed
        PRIMARY KEY (root, path)
    ) WITHOUT ROWID;
    CREATE INDEX files_by_content ON files (content);
    CREATE INDEX failed_files ON files (root) WHERE failure IS NOT NULL;

    -- A whole frame (tile = 0), or one tile of it (tile = the tiles' side).
    CREATE TABLE views (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        content INTEGER NOT NULL REFERENCES contents ON DELETE CASCADE,
        frame INTEGER NOT NULL,
        tile INTEGER NOT NULL,
        x INTEGER NOT NULL,
        y INTEGER NOT NULL,
        width INTEGER NOT NULL,
        height INTEGER NOT NULL,
        UNIQUE (content, tile, frame, x, y)
    );

    CREATE TABLE descriptions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        view INTEGER NOT NULL REFERENCES views ON DELETE CASCADE,
        version TEXT NOT NULL,
        vector BLOB NOT NULL,
        leaves BLOB NOT NULL,
        UNIQUE (view, version)
    )
    """,
    """
    -- A random token for each change, by which derived files know the catalog that made them.
    CREATE TABLE history (id INTEGER PRIMARY KEY, token INTEGER NOT NULL);
    INSERT INTO history VALUES (NULL, random());

    -- 'index' is the Settings, roots included. 'settled' is the last view of a finished update.
    UPDATE settings SET value = substr(value, 1, length(value) - 1) || ', "roots": [' || (
        SELECT group_concat('{"id": ' || id || ', "path": ' || path_as_json(path) || '}') FROM roots
    ) || ']}' WHERE name = 'index';
    DELETE FROM settings WHERE name != 'index';
    INSERT INTO settings SELECT 'settled', (SELECT ifnull(max(id), 0) FROM views) FROM settings;

    -- A whole view is an item, and has these two.
    ALTER TABLE views ADD COLUMN time REAL;
    ALTER TABLE views ADD COLUMN tiny_image BLOB;
    UPDATE views SET tiny_image = (SELECT sketch FROM contents WHERE id = content) WHERE tile = 0;
    CREATE INDEX further_frames ON views (content, frame) WHERE frame > 0 AND tile = 0;
    ALTER TABLE descriptions RENAME COLUMN version TO descriptor;

    CREATE TABLE new_contents (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        hash BLOB NOT NULL UNIQUE,
        size INTEGER NOT NULL,
        readers INTEGER NOT NULL DEFAULT 0,  -- the READERS_VERSION that found the rest
        frames INTEGER NOT NULL DEFAULT 1,
        taken TEXT,
        camera TEXT,
        instance TEXT
    );
    INSERT INTO new_contents (id, hash, size) SELECT id, hash, size FROM contents;

    CREATE TABLE new_files (
        root INTEGER NOT NULL,
        path BLOB NOT NULL,
        size INTEGER NOT NULL,
        modified INTEGER NOT NULL,
        changed INTEGER NOT NULL,
        volume TEXT NOT NULL,  -- begins with ? where only the mount point is known
        content INTEGER REFERENCES contents,
        offline INTEGER NOT NULL,
        failure TEXT,
        conditions TEXT,  -- those under which it failed
        PRIMARY KEY (root, path)
    ) WITHOUT ROWID;
    INSERT INTO new_files SELECT root, path, size, modified, changed, '?' || (offline = 2) || (
        SELECT ifnull(hex(max(m.path)), '') FROM mounts m
        WHERE m.root = files.root AND m.path = substr(files.path, 1, length(m.path))
    ), content, offline > 0, failure, NULL FROM files;

    DROP TABLE files;
    DROP TABLE contents;
    DROP TABLE mounts;
    DROP TABLE roots;
    ALTER TABLE new_contents RENAME TO contents;
    ALTER TABLE new_files RENAME TO files;
    CREATE INDEX contents_by_size ON contents (size);
    CREATE INDEX files_by_content ON files (content);
    CREATE INDEX failed_files ON files (root) WHERE failure IS NOT NULL
    """,
]

# Keyed by `Item.key`.
THUMBNAILS = ["CREATE TABLE thumbnails (hash BLOB PRIMARY KEY, jpeg BLOB NOT NULL)"]

LABELS = [
    """
    CREATE TABLE labels (
        category TEXT NOT NULL,
        hash BLOB NOT NULL,
        box TEXT NOT NULL,  -- X,Y,W,H, or empty for the whole image
        positive INTEGER NOT NULL,
        path BLOB NOT NULL,  -- where the image was last seen
        width INTEGER NOT NULL,
        height INTEGER NOT NULL,
        sketch BLOB NOT NULL,
        PRIMARY KEY (category, hash, box)
    )
    """,
    """
    ALTER TABLE labels RENAME TO old_labels;
    CREATE TABLE labels (
        category TEXT NOT NULL,
        hash BLOB NOT NULL,
        frame INTEGER NOT NULL,
        box TEXT NOT NULL,
        positive INTEGER NOT NULL,
        path BLOB NOT NULL,
        width INTEGER NOT NULL,
        height INTEGER NOT NULL,
        tiny_image BLOB NOT NULL,
        pixel_hash BLOB NOT NULL,  -- of the thumbnail; empty until that has been seen
        PRIMARY KEY (category, hash, frame, box)
    );
    INSERT INTO labels SELECT category, hash, 0, box, positive, path, width, height, sketch, x''
        FROM old_labels;
    DROP TABLE old_labels;

    -- Contents that the user says are not duplicates, the lower hash first.
    CREATE TABLE dismissed_pairs (first BLOB, second BLOB, PRIMARY KEY (first, second))
    """,
]
