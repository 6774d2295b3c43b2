from pedcc.ml.encoders.crowds import PLACES, QUIET_SECONDS, Places


class Encoder:
    crowded_at, dropped = 0.0, False

    def drop_crowd_models(self):
        self.dropped = True


def full():
    places, holders = Places(), [Encoder() for _ in range(PLACES)]
    assert all(map(places.take, holders))
    return places, holders


def test_busy_encoders_keep_their_places_and_get_them_once():
    places, holders = full()
    assert not any(map(places.take, [Encoder(), *holders]))
    assert not any(holder.dropped for holder in holders)


def test_the_quietest_gives_way_and_can_come_back():
    (places, holders), new = full(), Encoder()
    holders[-1].crowded_at -= QUIET_SECONDS
    assert places.take(new)
    assert [holder.dropped for holder in holders] == [False] * (PLACES - 1) + [True]
    assert not places.take(holders[-1])
    new.crowded_at -= QUIET_SECONDS
    assert places.take(holders[-1])


def test_a_place_does_not_keep_a_freed_encoder_in_memory():
    places, holders = full()
    holders.pop()
    assert places.take(Encoder())
