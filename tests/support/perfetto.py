"""Reads a Perfetto trace with Google's protobuf library, and holds it against the format's rules.

The schema below is the part of Perfetto's that we use. A field outside it is a failure."""
from collections import defaultdict, namedtuple
from pathlib import Path

from support.product import need

try:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
except ImportError:
    descriptor_pb2 = None

# A star marks a repeated field.
SCHEMA = {
    "Entry": "iid 1 uint64, name 2 string",
    "Interned": "categories 1 Entry*, names 2 Entry*, keys 3 Entry*, texts 29 Entry*",
    "Annotation": "name_iid 1 uint64, int_value 4 int64, string_value_iid 17 uint64",
    "Event": "category_iids 3 uint64*, debug_annotations 4 Annotation*, type 9 uint32, "
             "name_iid 10 uint64, track_uuid 11 uint64, double_counter_value 44 double, "
             "flow_ids 47 fixed64*, terminating_flow_ids 48 fixed64*",
    "Process": "pid 1 int32, process_name 6 string",
    "Counter": "unit_name 6 string",
    "Track": "uuid 1 uint64, name 2 string, process 3 Process, parent_uuid 5 uint64, "
             "counter 8 Counter",
    "Packet": "timestamp 8 uint64, trusted_packet_sequence_id 10 uint32, track_event 11 Event, "
              "interned_data 12 Interned, sequence_flags 13 uint32, track_descriptor 60 Track",
    "Trace": "packet 1 Packet*",
}
BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
STATE_CLEARED, NEEDS_STATE = 1, 2

Slice = namedtuple("Slice", "rank track category name start_ns details parents end_ns")
Value = namedtuple("Value", "rank track unit time_ns value")


def trace_class():
    need(descriptor_pb2, "python3-protobuf is missing")
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="trace.proto")
    for message, fields in SCHEMA.items():
        described = file.message_type.add(name=message)
        for name, number, kind in map(str.split, fields.split(", ")):
            added = described.field.add(name=name, number=int(number), label=(
                field.LABEL_REPEATED if kind.endswith("*") else field.LABEL_OPTIONAL))
            if kind[0].isupper():
                added.type, added.type_name = field.TYPE_MESSAGE, kind.rstrip("*")
            else:
                added.type = getattr(field, "TYPE_" + kind.rstrip("*").upper())
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.MessageFactory(pool).GetPrototype(pool.FindMessageTypeByName("Trace"))


class Trace:
    """Has `slices` (instants too), `values` of counters, and `arrows` between slices."""

    def __init__(self, path):
        data = Path(path).read_bytes()
        trace = trace_class().FromString(data)
        trace.DiscardUnknownFields()
        assert trace.ByteSize() == len(data)
        assert trace.packet[0].sequence_flags & STATE_CLEARED
        self.tracks, self.slices, self.values, self.arrows = {}, [], [], []
        self.interned = defaultdict(dict)
        events = [event for packet in trace.packet if (event := self.take(packet))]
        self.replay(sorted(events, key=lambda event: event[0].start_ns))

    def take(self, packet):
        assert packet.trusted_packet_sequence_id and packet.sequence_flags & NEEDS_STATE
        for use, entries in packet.interned_data.ListFields():
            for entry in entries:
                assert entry.iid and entry.iid not in self.interned[use.name]
                assert isinstance(entry.name, str), "not UTF-8"
                self.interned[use.name][entry.iid] = entry.name
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            assert track.uuid and track.uuid not in self.tracks and isinstance(track.name, str)
            assert not track.parent_uuid or self.tracks[track.parent_uuid].process.pid > 0
            self.tracks[track.uuid] = track
            return None
        event = packet.track_event
        track = self.tracks[event.track_uuid]
        assert track.HasField("counter") == (event.type == COUNTER)
        parent = self.tracks.get(track.parent_uuid)
        named = event.type in (BEGIN, INSTANT)
        details = {self.interned["keys"][note.name_iid]:
                   self.interned["texts"][note.string_value_iid] if note.string_value_iid
                   else note.int_value for note in event.debug_annotations}
        return Slice(int(parent.process.process_name.split()[1]) if parent else None, track.name,
                     self.interned["categories"][event.category_iids[0]] if named else None,
                     self.interned["names"][event.name_iid] if named else None,
                     packet.timestamp, details, (), packet.timestamp), event

    def replay(self, events):
        stacks, flows = defaultdict(list), {}
        for found, event in events:
            stack = stacks[event.track_uuid]
            found = found._replace(parents=tuple(outer.name for outer in stack))
            if event.type == BEGIN:
                stack.append(found)
            elif event.type == END:
                self.slices.append(stack.pop()._replace(end_ns=found.start_ns))
            elif event.type == INSTANT:
                self.slices.append(found)
            else:
                self.values.append(Value(found.rank, found.track,
                                         self.tracks[event.track_uuid].counter.unit_name,
                                         found.start_ns, event.double_counter_value))
            for flow in event.flow_ids:
                assert flows.setdefault(flow, found) is found
            self.arrows += [(flows.pop(flow), found) for flow in event.terminating_flow_ids]
        assert not flows and not any(stacks.values())

    def of(self, *categories):
        return [found for found in self.slices if found.category in categories]
