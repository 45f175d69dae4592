-- One query a line, which SQLite and the SQL Query must answer alike. With a semicolon, the order counts too.
select * from a;
select a.*, x + k as t, -x, x * 2 - k - 1, x % 3 from a;
select 1, 'it''s', null, 2 - -1
select distinct k, s from a
select distinct x + k from a order by 1 desc;
select id from a where x > 1 and (k = 1 or s = 'ab') or not (x < 0)
select id, x between 0 and k + 2, x not between 1 and 3, x in (1, 2, null), x not in (1, k) from a
select id, s like 'a%', s not like '_b', s like 'a!_%' escape '!', s is null, x is not null from a
select id, x is distinct from k, x is not distinct from k, (x > 1) is true, (x > 1) is not false, (x > 1) is false from a
select id, s || '-' || x, coalesce(s, 'none'), nullif(x, k), ifnull(x, k), length(s), upper(s), abs(x) from a
select id, case when x > 2 then 'high' when x is null then 'none' end, case k when 1 then x else 0 end from a
select id, cast(x as text), cast(x > 1 as integer), substr(s, 2), substring(s, 1, 2), trim(s, 'a'), replace(s, 'b', 'xx'), instr(s, 'b') from a
select id, x from a order by x, id;
select id, x from a order by x desc, s, id desc;
select id from a order by x nulls last, k desc nulls first, id;
select id, -x as x from a order by x, id;
select id from a order by x + k, 1 limit 3;
select id from a order by id desc limit 2 offset 3;
select id from a order by id limit 1, 2;
select id from a limit 0

-- Joins
select a.id, b.id from a join b on a.k = b.k
select a.id, b.id from a left join b on b.k = a.k
select a.id, b.id from a right join b on a.k = b.k and a.s = b.s
select a.id, b.id from a full join b on a.k + 1 = b.k
select a.id, b.id from a join b on a.x < b.y
select a.id, b.id from a left join b on a.k = b.k and a.x < b.y
select a.id, b.id from a right outer join b on a.k = b.k and a.x > 1
select a.id, b.id from a full outer join b on a.x between b.k and b.y
select a.id, b.id from a full join b on a.k = b.k or a.s = b.s
select a.id, b.id from a left join b on 1 = 0
select a.id, b.id from a left join b on a.k = b.k where b.id is null
select a.id, b.id from a left join b on a.k = b.k and b.y in (select x from a)
select a.id, b.id from a cross join b
select a.id, b.id, c.id from a, b, a c where a.k = b.k and c.x = b.y and a.id <> c.id
select k, a.k, b.k, x, y from a join b using (k)
select k, s, a.id, b.id from a full join b using (k, s)
select k, a.id, b.id from a right join b using (k)
select * from a left join b using (id)
select id, k, s, x, y from a natural left join b
select k, a.id, b.id, c.id from a full join b using (k) full join a c using (k)
select a.id, b.id, c.id from a left join (b join a c on c.x = b.y) on a.k = b.k
select a.id, t.one from a left join (select k, 1 as one from b) t on t.k = a.k

-- Groups
select count(*), count(x), sum(x), avg(x), min(x), max(s), count(distinct k) from a
select count(*), sum(x), max(x) from a where x > 100
select k, count(*), sum(x * 2), min(s) from a group by k
select k, s, count(x) from a group by 1, 2
select x % 2 as odd, sum(k) from a group by odd
select a.x + K, (x + k) * 2, count(*) from a group by x + k
select k from a group by k having count(*) > 1 and max(x) > 0
select k, sum(x) as t from a group by k having t > 2 order by t desc, k;
select k from a group by k order by count(*) desc, min(id);
select k, sum(distinct x), avg(distinct x), count(distinct s), sum(distinct x) filter (where id > 2) from a group by k
select k, count(*) filter (where x > 1), sum(x) filter (where s = 'ab'), max(x) filter (where s like 'a%') from a group by k
select k, sum(case when x > 0 then 1 else 0 end), max(x) - min(x) from a group by k
select k, string_agg(s, '+' order by id desc), group_concat(s order by id desc) from a group by k
select count(*) from a having count(*) > 3
select a.k, count(b.id), sum(y) from a left join b on a.k = b.k group by a.k
select distinct count(*) from a group by k

-- Sets and WITH
select k from a union select k from b
select k, s from a union all select y, s from b union all select 1, null
select k, s from a intersect select k, s from b
select k from a except select y from b
select k from a union select y from b except select 1 order by 1 desc limit 3;
select x as v from a union all select y from b order by v;
with t as (select k, sum(x) as total from a group by k), u (n) as (select total from t where total > 0) select * from u, t where n = total
with a as (select k from b) select count(*) from a
select t.k, n from (select k, count(*) as n from (select * from a where x > 0) z group by k) as t where n > 1

-- Subqueries
select id, x in (select y from b), x not in (select y from b) from a
select id from a where k not in (select k from b where k is not null)
select id, x in (select y from b where y > 100), null in (select y from b) from a
select id, exists (select 1 from b where y > 3), not exists (select * from b where y > 100) from a
select id from a where exists (select 1 from b where b.k = a.k)
select id from a where not exists (select 1 from b where b.k = a.k and y > x)
select id from a where exists (select 1 from b where y > x or a.s is null)
select id, x in (select y from b where b.k = a.k), x not in (select y + a.k from b where b.s = a.s) from a
select id, (select max(y) from b), x - (select avg(x) from a), (select y from b where y > 100) from a
select id, (select count(*) from b where b.k = a.k), (select sum(y) + a.x from b where b.k = a.k) from a
select id, (select count(*) from b where b.k is not distinct from a.k), (select coalesce(max(y), -1) from b where y < x) from a
select id, (select count(distinct y) from b where b.k = a.k having count(*) < 2) from a
select id, (select y from b where b.k = a.k order by y desc, id limit 1) from a
select id, (select a.x + 1) from a
select id from a where x > (select avg(x) from a c where c.k = a.k)
select id from a where exists (select k from b where b.s = a.s group by k having sum(y) > a.x)
select id from a where exists (select 1 from b where b.k = a.k and exists (select 1 from a c where c.x = b.y and c.id <> a.id))
select id from a where x in (select y from b where b.k = a.k union select k from b where b.s = a.s)
select id, (select sum(y) over (order by id) from b where b.k = a.k order by id desc limit 1) from a
select k, (select count(*) from b where b.k = a.k) from a group by k having count(*) >= (select count(*) from b where b.k = a.k)
select k, sum((select max(y) from b where b.s = a.s)) from a group by k
select id from a order by (select count(*) from b where y = x), id;

-- Windows
select id, row_number() over (order by x, id), rank() over (partition by k order by x desc), dense_rank() over (order by s), rank() over () from a
select id, sum(x) over (), count(*) over (partition by k), avg(x) over (partition by k, s), max(s) over (partition by k) from a
select id, sum(x) over (order by k), count(x) over (partition by s order by k desc), min(x) over (order by k nulls last) from a
select id, sum(x) over (order by id rows between 1 preceding and 1 following), max(x) over (order by id rows 2 preceding) from a
select id, count(*) over (order by id rows between 3 preceding and 1 preceding), sum(x) over (order by k range between current row and unbounded following) from a
select id, lag(x) over (order by id), lead(x, 2, -1) over (partition by k order by id), x - lag(x, 1, 0) over (order by id) from a
select id, first_value(x) over w, last_value(x) over w, nth_value(s, 2) over w, last_value(k) over (order by k) from a window w as (partition by k order by id)
select id, last_value(x) over (w rows between 1 following and 2 following) from a window w as (order by id)
select id, ntile(3) over (order by id), ntile(20) over (order by id), percent_rank() over (order by k), cume_dist() over (partition by s order by x) from a
select id, count(*) filter (where x > 1) over (order by k), sum(x) filter (where k = 1) over () from a
select k, sum(sum(x)) over (order by k), rank() over (order by count(*) desc) from a group by k
select id from (select id, row_number() over (partition by k order by x desc, id) as n from a) t where n = 1
select id from a order by sum(x) over (partition by k), id limit 4;
