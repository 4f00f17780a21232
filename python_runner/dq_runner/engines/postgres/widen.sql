-- dq_widen runs ALTER TABLE ... ALTER COLUMN ... TYPE on a column that is narrower than asked, and on no other.
-- PostgreSQL refuses that under a view, so the views on top are dropped and made again as they were.
-- A size of NULL is unbounded. The procedure lasts only for this connection.
CREATE OR REPLACE PROCEDURE pg_temp.dq_widen(table_name text, column_name text, size int, scale int DEFAULT 0)
LANGUAGE plpgsql AS $dq$
DECLARE
  target regclass := to_regclass(table_name);
  col record;
  dependant record;
  new_type text;
  old_scale int;
  old_whole int;
  statement text;
  names text[] := '{}';
  drops text[] := '{}';
  creates text[] := '{}';
  extras text[] := '{}';
BEGIN
  SELECT attname, atttypid::regtype AS type, atttypmod - 4 AS modifier, attcollation INTO col
  FROM pg_attribute WHERE attrelid = target AND lower(attname) = lower(column_name) AND NOT attisdropped
  ORDER BY attname <> column_name LIMIT 1;
  IF NOT FOUND THEN
    RAISE WARNING '%.% does not exist, so it was not widened', table_name, column_name;
    RETURN;
  END IF;

  IF col.type IN ('varchar'::regtype, 'bpchar'::regtype) THEN
    IF col.modifier > 0 AND (size IS NULL OR col.modifier < size) THEN
      new_type := coalesce(col.type::text || '(' || size || ')', 'text')
        || coalesce((SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname)
                     FROM pg_collation WHERE oid = col.attcollation), '');
    END IF;
  ELSIF col.type = 'numeric'::regtype THEN
    old_scale := ((col.modifier & 2047) # 1024) - 1024;
    old_whole := (col.modifier >> 16) - old_scale;
    IF col.modifier > 0 AND (size IS NULL OR old_scale < scale OR old_whole < size - scale) THEN
      new_type := CASE WHEN size IS NULL THEN 'numeric' ELSE format('numeric(%s,%s)',
        greatest(old_whole, size - scale) + greatest(old_scale, scale), greatest(old_scale, scale)) END;
    END IF;
  ELSIF col.type IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype) THEN
    new_type := CASE
      WHEN size IS NULL THEN 'numeric'
      WHEN size > 19 THEN format('numeric(%s,0)', size)
      WHEN size > 10 AND col.type <> 'int8'::regtype THEN 'bigint'
      WHEN size > 5 AND col.type = 'int2'::regtype THEN 'integer' END;
  ELSIF col.type NOT IN ('text'::regtype, 'float4'::regtype, 'float8'::regtype) THEN
    RAISE EXCEPTION '%.% is of type %, which has to be widened by hand', table_name, column_name, col.type;
  END IF;
  IF new_type IS NULL THEN
    RETURN;
  END IF;

  EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', target);
  FOR dependant IN
    WITH RECURSIVE family(oid) AS (
      SELECT target::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid
    ), edges AS (
      SELECT d.refobjid, d.refobjsubid, r.ev_class FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid
      WHERE d.classid = 'pg_rewrite'::regclass AND d.refclassid = 'pg_class'::regclass
        AND r.rulename = '_RETURN' AND r.ev_class <> d.refobjid
    ), above(oid, depth) AS (
      SELECT e.ev_class, 1 FROM edges e JOIN family ON e.refobjid = family.oid
      JOIN pg_attribute a ON a.attrelid = e.refobjid AND a.attnum = e.refobjsubid AND a.attname = col.attname
      UNION
      SELECT e.ev_class, depth + 1 FROM edges e JOIN above ON e.refobjid = above.oid WHERE depth < 1000
    )
    SELECT c.*, format('%s.%I', c.relnamespace::regnamespace, c.relname) AS name,
      CASE c.relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END AS kind
    FROM pg_class c JOIN (SELECT oid, max(depth) AS depth FROM above GROUP BY oid) deepest USING (oid)
    ORDER BY deepest.depth, c.oid
  LOOP
    names := names || dependant.name;
    drops := format('DROP %s %s', dependant.kind, dependant.name) || drops;
    creates := creates || format('CREATE %s %s%s%s AS %s%s', dependant.kind, dependant.name,
      ' WITH (' || array_to_string(dependant.reloptions, ', ') || ')',
      (SELECT format(' TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = dependant.reltablespace),
      rtrim(pg_get_viewdef(dependant.oid), ';'), CASE WHEN NOT dependant.relispopulated THEN ' WITH NO DATA' END)
      || format('ALTER %s %s OWNER TO %s', dependant.kind, dependant.name, dependant.relowner::regrole);
    extras := extras || ARRAY(
      SELECT format('GRANT %s%s ON %s TO %s%s', privilege_type, columns, dependant.name,
        coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
      FROM (SELECT '', coalesce(dependant.relacl, acldefault('r', dependant.relowner))
            UNION ALL SELECT format(' (%I)', attname), attacl FROM pg_attribute WHERE attrelid = dependant.oid
           ) rights(columns, acl), aclexplode(acl)
      UNION ALL
      SELECT format('COMMENT ON %s %s%s IS %L', CASE objsubid WHEN 0 THEN dependant.kind ELSE 'COLUMN' END,
        dependant.name, '.' || quote_ident(attname), description)
      FROM pg_description LEFT JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
      WHERE classoid = 'pg_class'::regclass AND objoid = dependant.oid
      UNION ALL
      SELECT format('ALTER VIEW %s ALTER %I SET DEFAULT %s', dependant.name, attname, pg_get_expr(adbin, adrelid))
      FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum WHERE adrelid = dependant.oid
      UNION ALL SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = dependant.oid
      UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = dependant.oid AND NOT tgisinternal
      UNION ALL SELECT pg_get_ruledef(oid) FROM pg_rewrite WHERE ev_class = dependant.oid AND rulename <> '_RETURN');
  END LOOP;

  FOREACH statement IN ARRAY
    drops || format('ALTER TABLE %s ALTER COLUMN %I TYPE %s', target, col.attname, new_type) || creates
  LOOP
    EXECUTE statement;
  END LOOP;
  -- Default privileges must not give a view rights that it did not have.
  FOREACH statement IN ARRAY ARRAY(
    SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', name, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
    FROM unnest(names) name JOIN pg_class c ON c.oid = name::regclass, aclexplode(c.relacl)) || extras
  LOOP
    EXECUTE statement;
  END LOOP;
END
$dq$;
