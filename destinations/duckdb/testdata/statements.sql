-- == A first sync that appends, and does not finish ==
-- the driver lists schema airbyte_internal
-- the driver lists schema shop
CREATE SCHEMA IF NOT EXISTS "airbyte_internal";
CREATE SCHEMA IF NOT EXISTS "shop";
CREATE TABLE IF NOT EXISTS "airbyte_internal"."_spillway_ledger" (stream_key VARCHAR, format_version BIGINT, pipeline_id VARCHAR, stream_namespace VARCHAR, stream_name VARCHAR, table_schema VARCHAR, table_name VARCHAR, run_id VARCHAR, commit_id VARCHAR, commit_count BIGINT, committed_at TIMESTAMP WITH TIME ZONE, generation_id BIGINT, row_count BIGINT, unpublished_rows BIGINT, newest_emitted_at TIMESTAMP WITH TIME ZONE, checkpoint_id VARCHAR, entry VARCHAR);
CREATE TABLE IF NOT EXISTS "airbyte_internal"."_spillway_checkpoints" (checkpoint_id VARCHAR, part BIGINT, content VARCHAR);
CREATE TABLE IF NOT EXISTS "airbyte_internal"."_spillway_spans" (stream_key VARCHAR, run_id VARCHAR, commit_count BIGINT, part BIGINT, content VARCHAR);
CREATE TABLE IF NOT EXISTS "airbyte_internal"."_spillway_layouts" (stream_key VARCHAR, table_schema VARCHAR, table_name VARCHAR, part BIGINT, content VARCHAR);
CREATE OR REPLACE VIEW "airbyte_internal"."_spillway_freshness" AS SELECT l.pipeline_id, l.stream_namespace, l.stream_name, l.table_schema, l.table_name, l.committed_at, l.generation_id, l.row_count, l.unpublished_rows, l.newest_emitted_at, c.content AS last_checkpoint FROM "airbyte_internal"."_spillway_ledger" l
  LEFT JOIN "airbyte_internal"."_spillway_checkpoints" c ON c.checkpoint_id = l.checkpoint_id AND c.part = 0
  WHERE l.entry IS NOT NULL;
BEGIN;
UPDATE "airbyte_internal"."_spillway_ledger" SET run_id = '00000000-0000-4000-8000-000100000000'
  WHERE stream_key IN ('9aa7f5b649b7c7ffd5756295ede732e3');
SELECT stream_key, format_version, commit_count, unpublished_rows, checkpoint_id, entry FROM "airbyte_internal"."_spillway_ledger"
  WHERE stream_key IN ('9aa7f5b649b7c7ffd5756295ede732e3');
INSERT INTO "airbyte_internal"."_spillway_ledger" (stream_key, format_version, pipeline_id, stream_namespace, stream_name, run_id, commit_count, unpublished_rows)
  VALUES ('9aa7f5b649b7c7ffd5756295ede732e3', 1, '', 'shop', 'events', '00000000-0000-4000-8000-000100000000', 0, 0);
COMMIT;
BEGIN;
CREATE TABLE IF NOT EXISTS "shop"."events" ("_airbyte_raw_id" VARCHAR NOT NULL, "_airbyte_extracted_at" TIMESTAMP WITH TIME ZONE NOT NULL, "_airbyte_meta" JSON NOT NULL, "_airbyte_generation_id" BIGINT, "id" BIGINT, "s" VARCHAR, "b" BOOLEAN, "n" DECIMAL(38,9), "d" DATE, "t" TIME, "tz" TIME WITH TIME ZONE, "ts" TIMESTAMP, "tstz" TIMESTAMP WITH TIME ZONE, "o" JSON, "a" JSON, "u" JSON);
COMMIT;
BEGIN;
DELETE FROM "airbyte_internal"."_spillway_layouts"
  WHERE stream_key IN ('c2141a055022b7f70de5fab58a5dae12');
INSERT INTO "airbyte_internal"."_spillway_layouts" (stream_key, table_schema, table_name, part, content)
  VALUES ('c2141a055022b7f70de5fab58a5dae12', 'shop', 'events', 0, '{"columns":{"a":"a","b":"b","d":"d","id":"id","n":"n","o":"o","s":"s","t":"t","ts":"ts","tstz":"tstz","tz":"tz","u":"u"}}');
COMMIT;
BEGIN;
CREATE TABLE IF NOT EXISTS "airbyte_internal"."_spillway_staged_9aa7f5b649b7c7ff_4331a21a_1" ("_airbyte_raw_id" VARCHAR NOT NULL, "_airbyte_extracted_at" TIMESTAMP WITH TIME ZONE NOT NULL, "_airbyte_meta" JSON NOT NULL, "_airbyte_generation_id" BIGINT, "id" BIGINT, "s" VARCHAR, "b" BOOLEAN, "n" DECIMAL(38,9), "d" DATE, "t" TIME, "tz" TIME WITH TIME ZONE, "ts" TIMESTAMP, "tstz" TIMESTAMP WITH TIME ZONE, "o" JSON, "a" JSON, "u" JSON, _spillway_file BIGINT);
ALTER TABLE "airbyte_internal"."_spillway_staged_9aa7f5b649b7c7ff_4331a21a_1" ALTER COLUMN _spillway_file SET DEFAULT 2;
-- the driver loads "airbyte_internal"."_spillway_staged_9aa7f5b649b7c7ff_4331a21a_1"
COMMIT;
BEGIN;
INSERT INTO "shop"."events" ("id", "s", "b", "n", "d", "t", "tz", "ts", "tstz", "o", "a", "u", "_airbyte_raw_id", "_airbyte_extracted_at", "_airbyte_generation_id", "_airbyte_meta")
  SELECT "id", "s", "b", "n", "d", "t", "tz", "ts", "tstz", "o", "a", "u", "_airbyte_raw_id", "_airbyte_extracted_at", "_airbyte_generation_id", "_airbyte_meta" FROM "airbyte_internal"."_spillway_staged_9aa7f5b649b7c7ff_4331a21a_1"
  WHERE _spillway_file IN (2);
-- the driver loads "shop"."events"
DROP TABLE IF EXISTS "airbyte_internal"."_spillway_staged_9aa7f5b649b7c7ff_4331a21a_1";
UPDATE "airbyte_internal"."_spillway_ledger" SET format_version = 1, commit_id = '00000000-0000-4000-8000-000100000000/1', table_schema = new_table_schema, table_name = new_table_name, commit_count = new_commit_count, unpublished_rows = new_unpublished_rows, checkpoint_id = new_checkpoint_id, committed_at = new_committed_at, generation_id = new_generation_id, row_count = new_row_count, newest_emitted_at = new_newest_emitted_at, entry = new_entry
  FROM (SELECT CAST('9aa7f5b649b7c7ffd5756295ede732e3' AS VARCHAR) AS new_stream_key, CAST('shop' AS VARCHAR) AS new_table_schema, CAST('events' AS VARCHAR) AS new_table_name, 1 AS new_commit_count, 0 AS new_unpublished_rows, CAST('d1ee69d90b33a67d8146cbd5875c04e93303cfdacd1c428b873b6d80edb90613' AS VARCHAR) AS new_checkpoint_id, CAST('2030-01-02 00:00:00.000+00:00' AS TIMESTAMP WITH TIME ZONE) AS new_committed_at, 1 AS new_generation_id, 2 AS new_row_count, CAST('2030-01-02 00:00:00.000+00:00' AS TIMESTAMP WITH TIME ZONE) AS new_newest_emitted_at, CAST('{"version":1,"commit":{"run":"00000000-0000-4000-8000-000100000000","sequence":1},"committed_at":1893542400000,"generation":1,"rows":2,"newest_emitted_at":1893542400000,"position":"15","runs":[{"id":"00000000-0000-4000-8000-000100000000","rows":2,"oldest_emitted_at":1893542400000,"newest_emitted_at":1893542400000}]}' AS VARCHAR) AS new_entry) s
  WHERE stream_key = new_stream_key AND run_id = '00000000-0000-4000-8000-000100000000';
INSERT INTO "airbyte_internal"."_spillway_checkpoints" (checkpoint_id, part, content)
  VALUES ('d1ee69d90b33a67d8146cbd5875c04e93303cfdacd1c428b873b6d80edb90613', 0, '{"at":"it''s 1"}');
INSERT INTO "airbyte_internal"."_spillway_spans" (stream_key, run_id, commit_count, part, content)
  VALUES ('9aa7f5b649b7c7ffd5756295ede732e3', '00000000-0000-4000-8000-000100000000', 1, 0, 'c3BhbnM=');
COMMIT;

-- == The retry drops resent rows, and loses the reply to a COMMIT. From here on, the ledger's statements are shown once ==
-- the driver lists schema airbyte_internal
-- the driver lists schema shop
SELECT stream_key, table_schema, table_name, content FROM "airbyte_internal"."_spillway_layouts"
  WHERE LOWER(table_schema) IN (LOWER('airbyte_internal'), LOWER('shop')) ORDER BY stream_key, part;
BEGIN;
SELECT checkpoint_id, content FROM "airbyte_internal"."_spillway_checkpoints"
  WHERE checkpoint_id IN ('d1ee69d90b33a67d8146cbd5875c04e93303cfdacd1c428b873b6d80edb90613') ORDER BY checkpoint_id, part;
COMMIT;
SELECT 1 FROM "shop"."events" LIMIT 1;
SELECT stream_key, run_id, content FROM "airbyte_internal"."_spillway_spans"
  WHERE stream_key IN ('9aa7f5b649b7c7ffd5756295ede732e3') ORDER BY stream_key, commit_count, part;
BEGIN;
CREATE TABLE IF NOT EXISTS "airbyte_internal"."_spillway_staged_9aa7f5b649b7c7ff_b9d4114b_resent" (resent_id VARCHAR, stored_id VARCHAR);
CREATE TEMPORARY TABLE "_spillway_batch_9aa7f5b649b7c7ff_b9d4114b" ("_airbyte_raw_id" VARCHAR NOT NULL, "_airbyte_extracted_at" TIMESTAMP WITH TIME ZONE NOT NULL, "_airbyte_meta" JSON NOT NULL, "_airbyte_generation_id" BIGINT, "id" BIGINT, "s" VARCHAR, "b" BOOLEAN, "n" DECIMAL(38,9), "d" DATE, "t" TIME, "tz" TIME WITH TIME ZONE, "ts" TIMESTAMP, "tstz" TIMESTAMP WITH TIME ZONE, "o" JSON, "a" JSON, "u" JSON);
-- the driver loads "_spillway_batch_9aa7f5b649b7c7ff_b9d4114b"
INSERT INTO "airbyte_internal"."_spillway_staged_9aa7f5b649b7c7ff_b9d4114b_resent" (resent_id, stored_id)
  SELECT MAX(CASE WHEN resent = 1 THEN raw_id END), MAX(CASE WHEN resent = 0 THEN raw_id END)
  FROM (SELECT resent, raw_id, v0, ROW_NUMBER() OVER (PARTITION BY v0, resent ORDER BY raw_id) AS occurrence
  FROM (SELECT 1 AS resent, "_airbyte_raw_id" AS raw_id, "id" AS v0 FROM "_spillway_batch_9aa7f5b649b7c7ff_b9d4114b"
  WHERE "id" IS NOT NULL
  UNION ALL SELECT 0, "_airbyte_raw_id", "id" FROM "shop"."events" t
  WHERE ("_airbyte_extracted_at" BETWEEN CAST('2030-01-02 00:00:00.000+00:00' AS TIMESTAMP WITH TIME ZONE) AND CAST('2030-01-02 00:00:00.000+00:00' AS TIMESTAMP WITH TIME ZONE) AND SUBSTRING("_airbyte_raw_id", 20, 9) = '8000-0001') AND "_airbyte_generation_id" = 1 AND "id" IN (SELECT "id" FROM "_spillway_batch_9aa7f5b649b7c7ff_b9d4114b") AND NOT EXISTS (SELECT 1 FROM "airbyte_internal"."_spillway_staged_9aa7f5b649b7c7ff_b9d4114b_resent" m
  WHERE m.stored_id = t."_airbyte_raw_id")) u) n GROUP BY v0, occurrence HAVING COUNT(*) = 2;
INSERT INTO "shop"."events" ("id", "s", "b", "n", "d", "t", "tz", "ts", "tstz", "o", "a", "u", "_airbyte_raw_id", "_airbyte_extracted_at", "_airbyte_generation_id", "_airbyte_meta")
  SELECT "id", "s", "b", "n", "d", "t", "tz", "ts", "tstz", "o", "a", "u", "_airbyte_raw_id", "_airbyte_extracted_at", "_airbyte_generation_id", "_airbyte_meta" FROM "_spillway_batch_9aa7f5b649b7c7ff_b9d4114b" s
  WHERE NOT EXISTS (SELECT 1 FROM "airbyte_internal"."_spillway_staged_9aa7f5b649b7c7ff_b9d4114b_resent" m
  WHERE m.resent_id = s."_airbyte_raw_id");
DROP TABLE IF EXISTS "_spillway_batch_9aa7f5b649b7c7ff_b9d4114b";
DELETE FROM "airbyte_internal"."_spillway_checkpoints"
  WHERE checkpoint_id IN ('d1ee69d90b33a67d8146cbd5875c04e93303cfdacd1c428b873b6d80edb90613') AND checkpoint_id NOT IN (SELECT checkpoint_id FROM "airbyte_internal"."_spillway_ledger"
  WHERE checkpoint_id IN ('d1ee69d90b33a67d8146cbd5875c04e93303cfdacd1c428b873b6d80edb90613'));
COMMIT;
BEGIN;
UPDATE "airbyte_internal"."_spillway_ledger" SET run_id = run_id
  WHERE stream_key = '9aa7f5b649b7c7ffd5756295ede732e3' AND run_id = '00000000-0000-4000-8000-000200000000';
SELECT COUNT(*) FROM "airbyte_internal"."_spillway_ledger"
  WHERE stream_key = '9aa7f5b649b7c7ffd5756295ede732e3' AND run_id = '00000000-0000-4000-8000-000200000000' AND commit_id = '00000000-0000-4000-8000-000200000000/1';
COMMIT;
BEGIN;
COMMIT;
DROP TABLE IF EXISTS "airbyte_internal"."_spillway_staged_9aa7f5b649b7c7ff_b9d4114b_resent";

-- == A field is added, and two change their type ==
-- the driver lists schema airbyte_internal
-- the driver lists schema shop
BEGIN;
COMMIT;
BEGIN;
ALTER TABLE "shop"."events" ADD COLUMN "_spillway_new_id" VARCHAR;
ALTER TABLE "shop"."events" ALTER COLUMN "_spillway_new_id" TYPE VARCHAR USING CAST("id" AS VARCHAR);
ALTER TABLE "shop"."events" DROP COLUMN "id";
ALTER TABLE "shop"."events" RENAME COLUMN "_spillway_new_id" TO "id";
ALTER TABLE "shop"."events" ADD COLUMN "_spillway_old_s" VARCHAR;
ALTER TABLE "shop"."events" ALTER COLUMN "_spillway_old_s" TYPE VARCHAR USING "s";
ALTER TABLE "shop"."events" ADD COLUMN "_spillway_new_s" TIMESTAMP WITH TIME ZONE;
ALTER TABLE "shop"."events" ALTER COLUMN "_spillway_new_s" TYPE TIMESTAMP WITH TIME ZONE USING TRY_CAST(CAST("s" AS VARCHAR) AS TIMESTAMP WITH TIME ZONE);
ALTER TABLE "shop"."events" DROP COLUMN "s";
ALTER TABLE "shop"."events" RENAME COLUMN "_spillway_new_s" TO "s";
ALTER TABLE "shop"."events" ADD COLUMN "added" BIGINT;
COMMIT;
BEGIN;
COMMIT;
BEGIN;
DELETE FROM "airbyte_internal"."_spillway_spans"
  WHERE run_id = '00000000-0000-4000-8000-000100000000' AND stream_key IN ('9aa7f5b649b7c7ffd5756295ede732e3');
COMMIT;

-- == Dedup: a first load, then a hard delete and a null key ==
-- the driver lists schema airbyte_internal
-- the driver lists schema shop
BEGIN;
COMMIT;
BEGIN;
CREATE TABLE IF NOT EXISTS "shop"."users" ("_airbyte_raw_id" VARCHAR NOT NULL, "_airbyte_extracted_at" TIMESTAMP WITH TIME ZONE NOT NULL, "_airbyte_meta" JSON NOT NULL, "_airbyte_generation_id" BIGINT, "id" BIGINT, "version" BIGINT, "name" VARCHAR, "_ab_cdc_deleted_at" VARCHAR);
COMMIT;
BEGIN;
COMMIT;
BEGIN;
CREATE TEMPORARY TABLE "_spillway_batch_21a8dc37ecc205cd_2f814e34" ("_airbyte_raw_id" VARCHAR NOT NULL, "_airbyte_extracted_at" TIMESTAMP WITH TIME ZONE NOT NULL, "_airbyte_meta" JSON NOT NULL, "_airbyte_generation_id" BIGINT, "id" BIGINT, "version" BIGINT, "name" VARCHAR, "_ab_cdc_deleted_at" VARCHAR);
-- the driver loads "_spillway_batch_21a8dc37ecc205cd_2f814e34"
DELETE FROM "_spillway_batch_21a8dc37ecc205cd_2f814e34"
  WHERE "_airbyte_raw_id" IN (SELECT "_airbyte_raw_id"
  FROM (SELECT "_airbyte_raw_id", RANK() OVER (PARTITION BY "id" ORDER BY "version" DESC NULLS LAST, "_airbyte_extracted_at" DESC, "_airbyte_raw_id" DESC) AS _spillway_rank FROM "_spillway_batch_21a8dc37ecc205cd_2f814e34") ranked
  WHERE _spillway_rank > 1);
SELECT MAX(1 - CASE WHEN "_ab_cdc_deleted_at" IS NULL THEN 1 ELSE 0 END), MAX(CASE WHEN "id" IS NULL THEN 1 ELSE 0 END), CAST(MIN("id") AS VARCHAR), CAST(MAX("id") AS VARCHAR) FROM "_spillway_batch_21a8dc37ecc205cd_2f814e34";
DELETE FROM "_spillway_batch_21a8dc37ecc205cd_2f814e34" s USING "shop"."users" t
  WHERE t."id" = s."id" AND t."id" BETWEEN CAST('1' AS BIGINT) AND CAST('2' AS BIGINT) AND (s."version" > t."version" OR s."version" IS NOT NULL AND t."version" IS NULL OR (s."version" = t."version" OR s."version" IS NULL AND t."version" IS NULL) AND (s."_airbyte_extracted_at" > t."_airbyte_extracted_at" OR s."_airbyte_extracted_at" = t."_airbyte_extracted_at" AND (s."_airbyte_raw_id" > t."_airbyte_raw_id" OR SUBSTRING(s."_airbyte_raw_id", 20, 9) <> SUBSTRING(t."_airbyte_raw_id", 20, 9)))) IS NOT TRUE;
DELETE FROM "shop"."users" t USING "_spillway_batch_21a8dc37ecc205cd_2f814e34" s
  WHERE t."id" = s."id" AND t."id" BETWEEN CAST('1' AS BIGINT) AND CAST('2' AS BIGINT);
INSERT INTO "shop"."users" ("id", "version", "name", "_ab_cdc_deleted_at", "_airbyte_raw_id", "_airbyte_extracted_at", "_airbyte_generation_id", "_airbyte_meta")
  SELECT "id", "version", "name", "_ab_cdc_deleted_at", "_airbyte_raw_id", "_airbyte_extracted_at", "_airbyte_generation_id", "_airbyte_meta" FROM "_spillway_batch_21a8dc37ecc205cd_2f814e34" s;
DROP TABLE IF EXISTS "_spillway_batch_21a8dc37ecc205cd_2f814e34";
COMMIT;
BEGIN;
CREATE TEMPORARY TABLE "_spillway_batch_21a8dc37ecc205cd_2f814e34" ("_airbyte_raw_id" VARCHAR NOT NULL, "_airbyte_extracted_at" TIMESTAMP WITH TIME ZONE NOT NULL, "_airbyte_meta" JSON NOT NULL, "_airbyte_generation_id" BIGINT, "id" BIGINT, "version" BIGINT, "name" VARCHAR, "_ab_cdc_deleted_at" VARCHAR);
-- the driver loads "_spillway_batch_21a8dc37ecc205cd_2f814e34"
DELETE FROM "_spillway_batch_21a8dc37ecc205cd_2f814e34"
  WHERE "_airbyte_raw_id" IN (SELECT "_airbyte_raw_id"
  FROM (SELECT "_airbyte_raw_id", RANK() OVER (PARTITION BY "id" ORDER BY "version" DESC NULLS LAST, "_airbyte_extracted_at" DESC, "_airbyte_raw_id" DESC) AS _spillway_rank FROM "_spillway_batch_21a8dc37ecc205cd_2f814e34") ranked
  WHERE _spillway_rank > 1);
SELECT MAX(1 - CASE WHEN "_ab_cdc_deleted_at" IS NULL THEN 1 ELSE 0 END), MAX(CASE WHEN "id" IS NULL THEN 1 ELSE 0 END), CAST(MIN("id") AS VARCHAR), CAST(MAX("id") AS VARCHAR) FROM "_spillway_batch_21a8dc37ecc205cd_2f814e34";
DELETE FROM "_spillway_batch_21a8dc37ecc205cd_2f814e34" s USING "shop"."users" t
  WHERE (t."id" IS NOT DISTINCT FROM s."id") AND (s."version" > t."version" OR s."version" IS NOT NULL AND t."version" IS NULL OR (s."version" = t."version" OR s."version" IS NULL AND t."version" IS NULL) AND (s."_airbyte_extracted_at" > t."_airbyte_extracted_at" OR s."_airbyte_extracted_at" = t."_airbyte_extracted_at" AND (s."_airbyte_raw_id" > t."_airbyte_raw_id" OR SUBSTRING(s."_airbyte_raw_id", 20, 9) <> SUBSTRING(t."_airbyte_raw_id", 20, 9)))) IS NOT TRUE;
DELETE FROM "shop"."users" t USING "_spillway_batch_21a8dc37ecc205cd_2f814e34" s
  WHERE (t."id" IS NOT DISTINCT FROM s."id");
INSERT INTO "shop"."users" ("id", "version", "name", "_ab_cdc_deleted_at", "_airbyte_raw_id", "_airbyte_extracted_at", "_airbyte_generation_id", "_airbyte_meta")
  SELECT "id", "version", "name", "_ab_cdc_deleted_at", "_airbyte_raw_id", "_airbyte_extracted_at", "_airbyte_generation_id", "_airbyte_meta" FROM "_spillway_batch_21a8dc37ecc205cd_2f814e34" s
  WHERE s."_ab_cdc_deleted_at" IS NULL;
DROP TABLE IF EXISTS "_spillway_batch_21a8dc37ecc205cd_2f814e34";
COMMIT;
BEGIN;
COMMIT;

-- == Dedup: a soft delete ==
-- the driver lists schema airbyte_internal
-- the driver lists schema shop
BEGIN;
COMMIT;
BEGIN;
CREATE TEMPORARY TABLE "_spillway_batch_21a8dc37ecc205cd_b82b8fa8" ("_airbyte_raw_id" VARCHAR NOT NULL, "_airbyte_extracted_at" TIMESTAMP WITH TIME ZONE NOT NULL, "_airbyte_meta" JSON NOT NULL, "_airbyte_generation_id" BIGINT, "id" BIGINT, "version" BIGINT, "name" VARCHAR, "_ab_cdc_deleted_at" VARCHAR);
-- the driver loads "_spillway_batch_21a8dc37ecc205cd_b82b8fa8"
DELETE FROM "_spillway_batch_21a8dc37ecc205cd_b82b8fa8"
  WHERE "_airbyte_raw_id" IN (SELECT "_airbyte_raw_id"
  FROM (SELECT "_airbyte_raw_id", RANK() OVER (PARTITION BY "id", CASE WHEN "_ab_cdc_deleted_at" IS NULL THEN 1 ELSE 0 END ORDER BY "version" DESC NULLS LAST, "_airbyte_extracted_at" DESC, "_airbyte_raw_id" DESC) AS _spillway_rank FROM "_spillway_batch_21a8dc37ecc205cd_b82b8fa8") ranked
  WHERE _spillway_rank > 1);
SELECT 1 - CASE WHEN "_ab_cdc_deleted_at" IS NULL THEN 1 ELSE 0 END, MAX(CASE WHEN "id" IS NULL THEN 1 ELSE 0 END), CAST(MIN("id") AS VARCHAR), CAST(MAX("id") AS VARCHAR) FROM "_spillway_batch_21a8dc37ecc205cd_b82b8fa8" GROUP BY 1 ORDER BY 1;
DELETE FROM "_spillway_batch_21a8dc37ecc205cd_b82b8fa8" s USING "shop"."users" t
  WHERE s."_ab_cdc_deleted_at" IS NOT NULL AND t."id" = s."id" AND t."id" BETWEEN CAST('1' AS BIGINT) AND CAST('1' AS BIGINT) AND (s."version" > t."version" OR s."version" IS NOT NULL AND t."version" IS NULL OR (s."version" = t."version" OR s."version" IS NULL AND t."version" IS NULL) AND (s."_airbyte_extracted_at" > t."_airbyte_extracted_at" OR s."_airbyte_extracted_at" = t."_airbyte_extracted_at" AND (s."_airbyte_raw_id" > t."_airbyte_raw_id" OR SUBSTRING(s."_airbyte_raw_id", 20, 9) <> SUBSTRING(t."_airbyte_raw_id", 20, 9)))) IS NOT TRUE;
INSERT INTO "shop"."users" ("id", "version", "name", "_ab_cdc_deleted_at", "_airbyte_raw_id", "_airbyte_extracted_at", "_airbyte_generation_id", "_airbyte_meta")
  SELECT CASE WHEN t."_airbyte_raw_id" IS NULL THEN s."id" ELSE t."id" END, s."version", CASE WHEN t."_airbyte_raw_id" IS NULL THEN s."name" ELSE t."name" END, s."_ab_cdc_deleted_at", s."_airbyte_raw_id", s."_airbyte_extracted_at", s."_airbyte_generation_id", CASE WHEN t."_airbyte_raw_id" IS NULL THEN s."_airbyte_meta" ELSE t."_airbyte_meta" END FROM "_spillway_batch_21a8dc37ecc205cd_b82b8fa8" s
  LEFT JOIN "shop"."users" t ON t."id" = s."id" AND t."id" BETWEEN CAST('1' AS BIGINT) AND CAST('1' AS BIGINT)
  WHERE s."_ab_cdc_deleted_at" IS NOT NULL;
DELETE FROM "shop"."users" t USING "_spillway_batch_21a8dc37ecc205cd_b82b8fa8" s
  WHERE s."_ab_cdc_deleted_at" IS NOT NULL AND t."id" = s."id" AND t."id" BETWEEN CAST('1' AS BIGINT) AND CAST('1' AS BIGINT) AND t."_airbyte_raw_id" <> s."_airbyte_raw_id";
DROP TABLE IF EXISTS "_spillway_batch_21a8dc37ecc205cd_b82b8fa8";
COMMIT;
BEGIN;
COMMIT;

-- == An overwrite is cut short ==
-- the driver lists schema airbyte_internal
-- the driver lists schema shop
BEGIN;
COMMIT;
BEGIN;
CREATE TABLE IF NOT EXISTS "shop"."cart" ("_airbyte_raw_id" VARCHAR NOT NULL, "_airbyte_extracted_at" TIMESTAMP WITH TIME ZONE NOT NULL, "_airbyte_meta" JSON NOT NULL, "_airbyte_generation_id" BIGINT, "id" BIGINT, "text" VARCHAR);
COMMIT;
BEGIN;
COMMIT;
BEGIN;
CREATE TABLE IF NOT EXISTS "airbyte_internal"."shopcartfb93912d6c225f8301174e3016d382c1" ("_airbyte_raw_id" VARCHAR NOT NULL, "_airbyte_extracted_at" TIMESTAMP WITH TIME ZONE NOT NULL, "_airbyte_meta" JSON NOT NULL, "_airbyte_generation_id" BIGINT, "id" BIGINT, "text" VARCHAR);
-- the driver loads "airbyte_internal"."shopcartfb93912d6c225f8301174e3016d382c1"
COMMIT;

-- == It resumes ==
-- the driver lists schema airbyte_internal
-- the driver lists schema shop
BEGIN;
COMMIT;
SELECT COUNT(*) FROM "airbyte_internal"."shopcartfb93912d6c225f8301174e3016d382c1"
  WHERE "_airbyte_generation_id" = 2;
BEGIN;
DELETE FROM "airbyte_internal"."shopcartfb93912d6c225f8301174e3016d382c1"
  WHERE "_airbyte_generation_id" <> 2 OR "_airbyte_generation_id" IS NULL;
SELECT COUNT(*) FROM "airbyte_internal"."shopcartfb93912d6c225f8301174e3016d382c1";
COMMIT;
BEGIN;
DELETE FROM "shop"."cart"
  WHERE "_airbyte_generation_id" <> 2 OR "_airbyte_generation_id" IS NULL;
INSERT INTO "shop"."cart" ("id", "text", "_airbyte_raw_id", "_airbyte_extracted_at", "_airbyte_generation_id", "_airbyte_meta")
  SELECT "id", "text", "_airbyte_raw_id", "_airbyte_extracted_at", "_airbyte_generation_id", "_airbyte_meta" FROM "airbyte_internal"."shopcartfb93912d6c225f8301174e3016d382c1";
DROP TABLE IF EXISTS "airbyte_internal"."shopcartfb93912d6c225f8301174e3016d382c1";
COMMIT;

-- == An overwrite whose source gives no stream status ==
-- the driver lists schema airbyte_internal
-- the driver lists schema shop
BEGIN;
COMMIT;
BEGIN;
CREATE TABLE IF NOT EXISTS "airbyte_internal"."shopcartfb93912d6c225f8301174e3016d382c1" ("_airbyte_raw_id" VARCHAR NOT NULL, "_airbyte_extracted_at" TIMESTAMP WITH TIME ZONE NOT NULL, "_airbyte_meta" JSON NOT NULL, "_airbyte_generation_id" BIGINT, "id" BIGINT, "text" VARCHAR);
-- the driver loads "airbyte_internal"."shopcartfb93912d6c225f8301174e3016d382c1"
COMMIT;
BEGIN;
DROP TABLE IF EXISTS "airbyte_internal"."_spillway_replaced_f4865c0b1b728270_20300109000000000_1011";
CREATE TABLE "airbyte_internal"."_spillway_replaced_f4865c0b1b728270_20300109000000000_1011" AS SELECT * FROM "shop"."cart"
  WHERE 1 = 0;
INSERT INTO "airbyte_internal"."_spillway_replaced_f4865c0b1b728270_20300109000000000_1011" SELECT * FROM "shop"."cart";
DELETE FROM "shop"."cart";
INSERT INTO "shop"."cart" ("id", "text", "_airbyte_raw_id", "_airbyte_extracted_at", "_airbyte_generation_id", "_airbyte_meta")
  SELECT "id", "text", "_airbyte_raw_id", "_airbyte_extracted_at", "_airbyte_generation_id", "_airbyte_meta" FROM "airbyte_internal"."shopcartfb93912d6c225f8301174e3016d382c1";
DROP TABLE IF EXISTS "airbyte_internal"."shopcartfb93912d6c225f8301174e3016d382c1";
COMMIT;
SELECT COUNT(*) FROM "airbyte_internal"."_spillway_replaced_f4865c0b1b728270_20300109000000000_1011";

-- == A dedup key changes its type ==
-- the driver lists schema airbyte_internal
-- the driver lists schema shop
BEGIN;
COMMIT;
SELECT 1 FROM "shop"."users"
  WHERE "id" IS NOT NULL AND "_airbyte_generation_id" = 2 AND CASE WHEN TRY_CAST(CASE WHEN regexp_full_match(CAST((TRY_CAST(CAST("id" AS VARCHAR) AS BOOLEAN)) AS VARCHAR), '-?[0-9]+(\.0*)?') THEN CAST((TRY_CAST(CAST("id" AS VARCHAR) AS BOOLEAN)) AS VARCHAR) END AS BIGINT) = "id" THEN 1 ELSE 0 END = 0 LIMIT 1;
BEGIN;
ALTER TABLE "shop"."users" ADD COLUMN "_spillway_old_id" BIGINT;
ALTER TABLE "shop"."users" ALTER COLUMN "_spillway_old_id" TYPE BIGINT USING "id";
ALTER TABLE "shop"."users" ADD COLUMN "_spillway_new_id" BOOLEAN;
ALTER TABLE "shop"."users" ALTER COLUMN "_spillway_new_id" TYPE BOOLEAN USING TRY_CAST(CAST("id" AS VARCHAR) AS BOOLEAN);
ALTER TABLE "shop"."users" DROP COLUMN "id";
ALTER TABLE "shop"."users" RENAME COLUMN "_spillway_new_id" TO "id";
COMMIT;

-- == The driver's own statements ==
USE _spillway_database; SET TimeZone = 'UTC';
SELECT table_name, column_name, data_type, '' FROM duckdb_schemas() s
  LEFT JOIN duckdb_columns() c ON c.schema_oid = s.oid
  WHERE s.database_name = current_database() AND s.schema_name ILIKE 'shop' ESCAPE '\' ORDER BY table_name, column_index;
INSERT INTO "shop"."cart" ("text", "price") FROM _spillway_rows();
