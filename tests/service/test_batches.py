import asyncio
import threading

from genetempo.api.batches import Batches


def test_lookups_share_a_query_but_never_one_that_began_before_them():
    asked, begun, go = [], threading.Event(), threading.Event()

    def find(ids):
        asked.append(ids)
        begun.set()
        go.wait()
        if len(asked) == 1:
            raise ConnectionError
        return dict.fromkeys(ids - {"absent"}, len(asked))

    async def look_up():
        batches = Batches(find)
        first = asyncio.create_task(batches.get("a"))
        await asyncio.to_thread(begun.wait)
        leaver, *later = [asyncio.create_task(batches.get(id_)) for id_ in ("c", "a", "b", "absent")]
        await asyncio.sleep(0)
        leaver.cancel()
        go.set()
        return await asyncio.gather(first, *later, return_exceptions=True)

    failure, *answers = asyncio.run(look_up())
    assert isinstance(failure, ConnectionError)
    assert (answers, asked) == ([2, 2, None], [{"a"}, {"a", "b", "c", "absent"}])
